// Renders the output of abcrl.reports.replays.serialize_replay at a time that the caller supplies.
// A pose is [spriteIndex, x, y, headingDegrees]. A negative spriteIndex hides the entity.
class Replay {
  static TRAIL_SECONDS = 4;

  // Sets the canvas resolution from the scene's aspect ratio; CSS sets only the displayed width.
  constructor(canvas, data, { pixelWidth = 720, showTrails = true, highlightFirstAgent = false } = {}) {
    Object.assign(this, { canvas, data, showTrails, highlightFirstAgent });
    const [left, bottom, right, top] = data.bounds;
    this.viewWidth = Math.min(data.viewWidth, right - left);
    this.scale = pixelWidth / this.viewWidth;
    canvas.width = pixelWidth;
    canvas.height = Math.round((top - bottom) * this.scale);

    let poses = [];
    this.frames = data.changes.map((changes) => {
      poses = poses.slice();
      for (const [entityIndex, ...pose] of changes) poses[entityIndex] = pose;
      return poses;
    });
    this.durationSeconds = this.frames.length / data.rate;
  }

  // `seconds` is clamped to the replay's duration.
  drawFrame(seconds) {
    const lastIndex = this.frames.length - 1;
    const position = Math.min(Math.max(seconds * this.data.rate, 0), lastIndex);
    const frameIndex = Math.floor(position);
    const nextPoses = this.frames[Math.min(frameIndex + 1, lastIndex)];
    const poses = this.frames[frameIndex].map((pose, entityIndex) =>
      this.interpolatePose(pose, nextPoses[entityIndex], position - frameIndex),
    );

    const [left, , right, top] = this.data.bounds;
    const viewLeft = Math.min(Math.max(poses[0][1] - this.viewWidth / 2, left), right - this.viewWidth);
    const context = this.canvas.getContext("2d");
    context.resetTransform();
    context.fillStyle = this.data.background;
    context.fillRect(0, 0, this.canvas.width, this.canvas.height);
    context.setTransform(this.scale, 0, 0, -this.scale, -viewLeft * this.scale, top * this.scale);

    for (const pose of this.data.fixed) this.drawEntity(context, pose);
    for (let agentIndex = 0; this.showTrails && agentIndex < this.data.agents; agentIndex++) {
      this.drawTrail(context, agentIndex, frameIndex, poses[agentIndex]);
    }
    if (this.highlightFirstAgent && poses[0][0] >= 0) this.drawHighlight(context, poses[0]);
    for (const pose of poses.reverse()) this.drawEntity(context, pose);
  }

  // True for an entity that is hidden or has respawned, whose poses must not be interpolated.
  isDiscontinuous(from, to) {
    return from[0] < 0 || to[0] < 0 || Math.hypot(to[1] - from[1], to[2] - from[2]) > this.viewWidth / 12;
  }

  interpolatePose(from, to, fraction) {
    if (from === to || this.isDiscontinuous(from, to)) return from;
    const headingChange = ((((to[3] - from[3]) % 360) + 540) % 360) - 180;
    const interpolateAxis = (axis) => from[axis] + (to[axis] - from[axis]) * fraction;
    return [from[0], interpolateAxis(1), interpolateAxis(2), from[3] + headingChange * fraction];
  }

  drawTrail(context, agentIndex, frameIndex, pose) {
    const trailLength = Replay.TRAIL_SECONDS * this.data.rate;
    context.lineWidth = 2.5 / this.scale;
    for (let lag = 0; lag < trailLength && lag <= frameIndex; lag++) {
      const previousPose = this.frames[frameIndex - lag][agentIndex];
      if (this.isDiscontinuous(previousPose, pose)) break;
      context.strokeStyle = this.data.sprites[pose[0]].colour;
      context.globalAlpha = 0.7 * (1 - lag / trailLength);
      context.beginPath();
      context.moveTo(pose[1], pose[2]);
      context.lineTo(previousPose[1], previousPose[2]);
      context.stroke();
      pose = previousPose;
    }
    context.globalAlpha = 1;
  }

  drawHighlight(context, [spriteIndex, x, y]) {
    const { colour, width, height } = this.data.sprites[spriteIndex];
    Object.assign(context, { strokeStyle: colour, lineWidth: 1.5 / this.scale });
    context.beginPath();
    context.arc(x, y, 0.85 * Math.max(width, height), 0, 2 * Math.PI);
    context.stroke();
  }

  drawEntity(context, [spriteIndex, x, y, heading]) {
    if (spriteIndex < 0) return;
    const { shape, colour, width, height } = this.data.sprites[spriteIndex];
    context.save();
    context.translate(x, y);
    context.rotate((heading * Math.PI) / 180);
    context.scale(width / 2, height / 2);
    context.beginPath();
    if (shape === "circle") context.arc(0, 0, 1, 0, 2 * Math.PI);
    else if (shape === "box") context.rect(-1, -1, 2, 2);
    else for (const vertex of [[1, 0], [-1, 1], [-0.5, 0], [-1, -1]]) context.lineTo(...vertex);
    context.fillStyle = colour;
    context.fill();
    context.restore();
  }
}
