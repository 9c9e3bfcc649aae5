// Shows PAIRS in a random order for each rater. Every answer is written to localStorage at once, so
// all tabs share one session.
const findElement = (selector, root = document) => root.querySelector(selector);
const form = findElement("#rating");
const sides = [...document.querySelectorAll("#sides section")];
let isStorageAvailable = true;
let session = loadSession() ?? createSession();
let renderedPairKey;
let clipViews = [];
let savedCsv; // the content of this tab's last download

// `rows` holds the finished pairs' ratings. `watched` and `answers` describe the current pair.
function createSession() {
  const sortKeys = crypto.getRandomValues(new Uint32Array(PAIRS.length + 1));
  const order = [...PAIRS.keys()].sort((first, second) => sortKeys[first] - sortKeys[second]);
  return { rater: `rater-${sortKeys.at(-1).toString(16)}`, order, rows: [], watched: {}, answers: {} };
}

// localStorage may throw, as in a private window. The session is then kept only in memory.
function loadSession() {
  try {
    return isStorageAvailable ? JSON.parse(localStorage.getItem(STUDY_ID)) : null;
  } catch {
    isStorageAvailable = false;
    return null;
  }
}

function storeSession() {
  try {
    localStorage.setItem(STUDY_ID, JSON.stringify(session));
  } catch {
    isStorageAvailable = false;
  }
}

// `applyChange` is discarded if another tab has already finished the pair that this tab shows.
function updateSession(applyChange) {
  session = loadSession() ?? session;
  if (applyChange && getPairKey() === renderedPairKey) {
    applyChange();
    storeSession();
  }
  renderPage();
}

const countRatedPairs = () => session.rows.length / sides.length;
const getPairKey = () => `${session.rater} ${countRatedPairs()}`;
const getCurrentPair = () => PAIRS[session.order[countRatedPairs()]];
// [clipName, skill, humanLikeness] for each clip of the current pair that has an answer.
const getCurrentRows = () =>
  (getCurrentPair() ?? [])
    .map(([clipName], sideIndex) => {
      const fieldsets = [...sides[sideIndex].querySelectorAll("fieldset")];
      return [clipName, ...fieldsets.map((fieldset) => session.answers[findElement("input", fieldset).name] ?? "")];
    })
    .filter(([, ...answers]) => answers.some(Boolean));
const getRatingRows = () => [...session.rows, ...getCurrentRows()];
const formatRatingsCsv = () =>
  ["study,rater,clip,skill,human_likeness", ...getRatingRows().map((row) => [STUDY_ID, session.rater, ...row])]
    .join("\r\n") + "\r\n";

// A clip player has an `element`, `rewind()`, `play()`, `pause()`, and `updateProgress()`, which
// returns the fraction of the clip that has been shown.
function createReplayPlayer(data) {
  const element = document.createElement("canvas");
  const replay = new Replay(element, data, { showTrails: false });
  let seconds = 0;
  let startTime;
  replay.drawFrame(0);
  return {
    element,
    rewind: () => (seconds = 0),
    play: () => (startTime = performance.now() - 1000 * seconds),
    pause() {},
    updateProgress() {
      seconds = (performance.now() - startTime) / 1000;
      replay.drawFrame(seconds);
      return seconds / replay.durationSeconds;
    },
  };
}

function createVideoPlayer(src) {
  const element = Object.assign(document.createElement("video"), { src, muted: true, playsInline: true });
  element.onerror = () => element.replaceWith("This browser cannot play the clip. Please try another.");
  return {
    element,
    rewind: () => (element.currentTime = 0),
    // play() rejects if pause() interrupts it. Decoding errors are reported by onerror.
    play: () => element.play().catch(() => {}),
    pause: () => element.pause(),
    updateProgress: () =>
      element.ended ? 1 : element.currentTime / Math.min(element.duration || MAX_CLIP_SECONDS, MAX_CLIP_SECONDS),
  };
}

// One side's clip, button and status. Only one clip plays at a time, so that both are seen in full.
class ClipView {
  constructor(sideIndex, clip) {
    this.sideIndex = sideIndex;
    this.side = sides[sideIndex];
    this.label = this.side.dataset.label;
    this.player = clip.video ? createVideoPlayer(clip.video) : createReplayPlayer(clip.replay);
    this.requestId = null; // non-null during playback
    this.isPaused = false;
    findElement(".screen", this.side).replaceChildren(this.player.element);
    findElement("progress", this.side).value = 0;
    findElement(".watch", this.side).onclick = () => this.playClip();
    this.renderStatus("Watch", "");
  }

  renderStatus(action, status) {
    findElement(".watch", this.side).textContent = `${action} ${this.label}`;
    findElement(".playback-status", this.side).textContent = status;
  }

  playClip() {
    for (const view of clipViews) if (view !== this) view.pauseClip(`Paused while you watch ${this.label}.`);
    this.stopPlayback();
    if (!this.isPaused) this.player.rewind();
    this.isPaused = false;
    this.player.play();
    this.renderStatus("Restart", "Playing.");
    this.requestId = requestAnimationFrame(() => this.renderFrame());
  }

  pauseClip(reason) {
    if (this.requestId === null) return;
    this.stopPlayback();
    this.isPaused = true;
    this.renderStatus("Resume", session.watched[this.sideIndex] ? reason : `${reason} Finish it to rate it.`);
  }

  stopPlayback() {
    cancelAnimationFrame(this.requestId);
    this.requestId = null;
    this.player.pause();
  }

  renderFrame() {
    const progress = this.player.updateProgress();
    findElement("progress", this.side).value = progress;
    if (progress < 1) {
      this.requestId = requestAnimationFrame(() => this.renderFrame());
      return;
    }
    this.stopPlayback();
    this.renderStatus("Watch", "");
    updateSession(() => (session.watched[this.sideIndex] = true));
  }
}

function renderPage() {
  if (getPairKey() !== renderedPairKey) renderPair();
  sides.forEach((side, sideIndex) => {
    side.querySelectorAll("fieldset").forEach((fieldset) => (fieldset.disabled = !session.watched[sideIndex]));
  });
  form.querySelectorAll("input").forEach((input) => (input.checked = session.answers[input.name] === input.value));
  findElement("#next").disabled = Object.keys(session.answers).length < 2 * sides.length;
  findElement("#save").disabled = !getRatingRows().length;
  findElement("textarea").value = formatRatingsCsv();
  findElement("#storage-warning").hidden = isStorageAvailable;
}

function renderPair() {
  renderedPairKey = getPairKey();
  for (const view of clipViews) view.stopPlayback();
  scrollTo(0, 0);
  const isFinished = countRatedPairs() === PAIRS.length;
  form.hidden = findElement("#unfinished").hidden = isFinished;
  findElement("#done").hidden = !isFinished;
  if (isFinished) return;
  findElement("#progress").textContent = `Pair ${countRatedPairs() + 1} of ${PAIRS.length}.`;
  clipViews = getCurrentPair().map(([, clipIndex], sideIndex) => new ClipView(sideIndex, CLIPS[clipIndex]));
}

function finishPair() {
  Object.assign(session, { rows: getRatingRows(), watched: {}, answers: {} });
}

form.onchange = ({ target }) => updateSession(() => (session.answers[target.name] = target.value));
form.onsubmit = (event) => {
  event.preventDefault();
  updateSession(finishPair);
};
findElement("#save").onclick = () => {
  savedCsv = formatRatingsCsv();
  const href = URL.createObjectURL(new Blob([savedCsv], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${session.rater}.csv` }).click();
};
findElement("#restart").onclick = () => {
  if (!confirm("This clears the ratings here. Have they been saved?")) return;
  updateSession(() => (session = createSession()));
};
addEventListener("beforeunload", (event) => {
  if (!isStorageAvailable && getRatingRows().length && savedCsv !== formatRatingsCsv()) event.preventDefault();
});
addEventListener("storage", () => updateSession());
storeSession();
renderPage();
