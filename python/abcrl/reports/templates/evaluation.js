// Each section embeds the JSON that abcrl.reports.evaluation_page builds for one behavior.
const TRACE_SECONDS = 8;

function createElement(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

// Each option is wrapped in a no-wrap span, because a browser would break the line after its hyphens.
function renderCommand(container, command) {
  const parts = command.split(/(?<= )(--\w+)/);
  container.replaceChildren(...parts.map((part, index) => (index % 2 ? createElement("span", part) : part)));
}

// Plots each control's value over the last TRACE_SECONDS.
class TraceView {
  constructor(container, { traces, rate }, colour) {
    Object.assign(this, { traces, rate, colour });
    this.canvases = traces.map(() => Object.assign(createElement("canvas"), { width: 600, height: 70 }));
    container.replaceChildren(
      ...traces.flatMap(({ name }, index) => [createElement("small", name), this.canvases[index]]),
    );
  }

  drawFrame(seconds) {
    this.traces.forEach(({ lines }, index) => {
      const canvas = this.canvases[index];
      const context = canvas.getContext("2d");
      const windowLength = TRACE_SECONDS * this.rate;
      const end = Math.min(seconds * this.rate, lines[0].length - 1);
      const start = Math.max(0, end + 1 - windowLength);
      context.clearRect(0, 0, canvas.width, canvas.height);
      lines.forEach((values, axis) => {
        context.beginPath();
        for (let frame = Math.floor(start); frame <= end; frame++) {
          const y = (canvas.height / 2) * (1 - 0.85 * values[frame]);
          for (const edge of [frame, frame + 1]) context.lineTo(((edge - start) / windowLength) * canvas.width, y);
        }
        Object.assign(context, { strokeStyle: this.colour, lineWidth: 3, globalAlpha: 1 / (1 + axis) });
        context.stroke();
      });
    });
  }
}

// Renders everything that a section shows of one brain, for the result that its sliders select.
// results[0] is the result at the evaluated dial and skill. `sliders` maps a name to result indices.
class BrainView {
  constructor(section, data, index, onChange) {
    Object.assign(this, data, { section, index, onChange });
    this.card = section.querySelectorAll(".brain")[index];
    this.panel = section.querySelector(`.slider-panel[data-brain="${index}"]`);
    this.exportPanel = section.querySelector(`.export-panel[data-brain="${index}"]`);
    this.summary = section.querySelector(`.summary[data-brain="${index}"]`);
    this.giveaways = section.querySelectorAll(".giveaways")[index];
    this.personSelect = this.giveaways?.querySelector("select");
    if (this.personSelect) this.personSelect.onchange = () => this.renderGiveaways();
    this.durationSeconds = Math.max(...this.results.map((result) => result.frame_count / result.rate));
    for (const [name, resultIndices] of Object.entries(this.sliders)) {
      this.panel.querySelector(`.${name}`).oninput = ({ target }) => this.selectResult(resultIndices[target.value]);
    }
    if (this.panel) this.panel.querySelector(".reset").onclick = () => this.selectResult(0);
    this.renderResult(0);
  }

  selectResult(resultIndex) {
    this.renderResult(resultIndex);
    this.onChange();
  }

  renderResult(resultIndex) {
    this.resultIndex = resultIndex;
    this.result = this.results[resultIndex];
    this.renderCard();
    this.renderMetrics();
    if (this.personSelect) this.personSelect.value = "";
    if (this.giveaways) this.renderGiveaways();
    if (this.panel) {
      this.renderSliders(resultIndex);
      this.renderExportInstructions();
    }
  }

  // The text depends on the reference brain's sliders too, so every change renders it again.
  renderComparison(brainViews) {
    const { reference_index: referenceIndex, texts } = this.comparison;
    const selected = texts[this.resultIndex][brainViews[referenceIndex]?.resultIndex ?? 0];
    this.panel?.querySelector(".tradeoff").replaceChildren(selected[0]);
    if (!this.summary) return;
    [`${this.name} has `, ""].forEach((prefix, index) => {
      const paragraph = this.summary.children[index];
      const candidates = texts.flat().map((pair) => pair[index]);
      paragraph.dataset.longest = prefix + candidates.sort((a, b) => b.length - a.length)[0];
      paragraph.replaceChildren(createElement("span", prefix + selected[index]));
    });
  }

  renderCard() {
    const findElement = (selector) => this.card.querySelector(selector);
    const { conditioning, key_metrics: keyMetrics, replay } = this.result;
    findElement(".conditioning").textContent = conditioning;
    findElement(".key-metrics").replaceChildren(
      ...keyMetrics.map(([title, mean, margin = ""]) =>
        createElement("div", createElement("small", title), createElement("b", mean), createElement("small", margin)),
      ),
    );
    this.replay = replay && new Replay(findElement(".scene"), replay, { highlightFirstAgent: replay.agents > 1 });
    this.traceView = new TraceView(findElement(".traces"), this.result, this.colour);
  }

  renderMetrics() {
    const { cells, marker_positions: markerPositions } = this.result;
    for (const cell of this.section.querySelectorAll(`td[data-brain="${this.index}"]`)) {
      const text = cells[cell.closest("table").dataset.title]?.[cell.parentNode.dataset.label] ?? "–";
      cell.textContent = text.replace(/(?<=±|to) | (?=\*|to )/g, "\u00a0");
      cell.classList.toggle("in-band", text.endsWith(" *"));
    }
    for (const plot of this.section.querySelectorAll(".plot")) {
      const marker = plot.querySelectorAll(".marker")[this.index];
      const position = this.panel && markerPositions[plot.dataset.name];
      marker.hidden = !position;
      if (position) Object.assign(marker.style, { left: `${position[0]}%`, top: `${position[1]}%` });
    }
  }

  // One person's figures are of the evaluated setting, so only those of all the people follow the sliders.
  renderGiveaways() {
    const persona = this.personas[this.personSelect?.value];
    this.giveaways.querySelector(".classifier-summary").textContent = persona?.summary ?? this.result.classifier_summary;
    if (!this.giveaways.querySelector(".maps")) return;
    renderObservations(this.giveaways, (persona ?? this.result).observations, [
      { name: persona?.name ?? "People", key: "people", colour: this.giveaways.dataset.peopleColour },
      { name: this.name, key: "bot", colour: this.colour },
    ]);
  }

  renderSliders(resultIndex) {
    const findElement = (selector) => this.panel.querySelector(selector);
    for (const [name, resultIndices] of Object.entries(this.sliders)) {
      const slider = findElement(`.${name}`);
      slider.value = resultIndices.indexOf(resultIndices.includes(resultIndex) ? resultIndex : 0);
      slider.ariaValueText = findElement(`.${name}-label`).textContent = this.result.slider_labels[name];
    }
    findElement(".reset").disabled = resultIndex === 0;
  }

  renderExportInstructions() {
    const findElement = (selector) => this.exportPanel.querySelector(selector);
    const instructions = this.result.export_instructions;
    findElement(".standalone").hidden = !instructions.standalone_command;
    renderCommand(findElement(".standalone code"), instructions.standalone_command ?? "");
    renderCommand(findElement(".component-command"), instructions.component_command);
    const fields = new Map(instructions.component_fields);
    findElement(".fields").replaceChildren(
      ...[...fields].flatMap(([label, value]) => [createElement("dt", label), createElement("dd", value)]),
    );
    for (const note of this.exportPanel.querySelectorAll(".adaptive-dial-note")) note.hidden = !fields.has("V_th");
  }

  drawFrame(seconds) {
    this.replay?.drawFrame(seconds);
    this.traceView.drawFrame(seconds);
  }
}

// `series` has a { name, result } for each brain, and then one for the demonstrations.
function renderHoldHistograms(section, series) {
  section.querySelectorAll(".holds figure").forEach((figure, figureIndex) => {
    const histograms = series.map(({ result }) => result.hold_histograms[figureIndex]);
    const maximum = Math.max(...histograms.flat());
    figure.querySelector(".maximum").textContent = maximum ? `(tallest bar: ${Math.round(100 * maximum)}%)` : "(never)";
    figure.querySelectorAll(".bins span").forEach((bars, binIndex) =>
      histograms.forEach((histogram, seriesIndex) => {
        const bar = bars.children[seriesIndex];
        bar.style.height = `${(100 * histogram[binIndex]) / (maximum || 1)}%`;
        bar.title = `${series[seriesIndex].name}: ${Math.round(100 * histogram[binIndex])}%`;
      }),
    );
  });
}

// The views of a section share one playback time, which does not advance while its slider is dragged.
function startPlayback(section, durationSeconds, views) {
  const [pauseButton, timeSlider, timeLabel, speedSelect] = [".pause", ".time", ".time-label", ".speed"].map(
    (selector) => section.querySelector(selector),
  );
  let [isPlaying, isDragging, previousTimestamp] = [true, false, null];
  timeSlider.max = durationSeconds;
  pauseButton.onclick = () => (pauseButton.textContent = (isPlaying = !isPlaying) ? "Pause" : "Play");
  timeSlider.onpointerdown = () => (isDragging = true);
  for (const event of ["pointerup", "pointercancel"]) addEventListener(event, () => (isDragging = false));

  const renderFrame = (timestamp) => {
    const elapsedSeconds = ((timestamp - (previousTimestamp ?? timestamp)) / 1000) * speedSelect.value;
    if (isPlaying && !isDragging) timeSlider.value = (+timeSlider.value + elapsedSeconds) % durationSeconds;
    previousTimestamp = timestamp;
    timeLabel.textContent = `${(+timeSlider.value).toFixed(1)} s`;
    for (const view of views) view.drawFrame(+timeSlider.value);
    requestAnimationFrame(renderFrame);
  };
  requestAnimationFrame(renderFrame);
}

for (const section of document.querySelectorAll(".behavior")) {
  const { brains, demonstrations } = JSON.parse(section.querySelector("script").textContent);
  const renderSharedContent = () => {
    for (const view of brainViews) view.renderComparison(brainViews);
    renderHoldHistograms(section, demonstrations ? [...brainViews, demonstrations] : brainViews);
  };
  const brainViews = brains.map((brain, index) => new BrainView(section, brain, index, renderSharedContent));
  const container = section.querySelector(".demonstrations .traces");
  const demonstrationViews = container ? [new TraceView(container, demonstrations.result, demonstrations.colour)] : [];
  renderSharedContent();
  const durationSeconds = Math.max(...brainViews.map((view) => view.durationSeconds));
  startPlayback(section, durationSeconds, [...brainViews, ...demonstrationViews]);
}
