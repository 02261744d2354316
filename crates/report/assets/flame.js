// The flame graph, callers on top. Frame 0 is the whole profile.

const FRAME_HEIGHT = 20;
/** Deeper frames show after zooming. Browsers limit the size of a canvas. */
const MAX_DEPTH = 100;
/** Of the callers of the zoomed frame, how many stay in view. */
const MAX_CALLERS = 4;
const MIN_FRAME_WIDTH = 1.5;
const FLAME_HINT = "Click a frame to zoom. Keys: arrows move, Enter zooms, Esc resets.";

class FlameGraph {
  #canvas = byId("flame");
  #frames = [{ total: verdict.samples, children: [] }];
  #zoomed = this.#frames[0];
  #cursor = this.#frames[0];
  /** What is drawn: { frame, x, width, depth }. */
  #boxes = [];
  #isFound = null;
  #onSelect;

  constructor(onSelect) {
    this.#onSelect = onSelect;
    const { parent, row, total, inlined } = overview.flame;
    row.forEach((row, index) => {
      const caller = this.#frames[parent[index]];
      const frame = { row, caller, total: total[index], inlined: inlined[index], children: [] };
      caller.children.push(frame);
      this.#frames.push(frame);
    });
    this.#showLegend();
    this.#listen();
    this.#describe();
  }

  /** Marks the functions for which `isFound` holds, or none if it is null. */
  highlight(isFound) {
    this.#isFound = isFound;
    this.#paint();
  }

  draw() {
    const width = byId("flame-view").clientWidth;
    const callers = [];
    for (let it = this.#zoomed.caller; it && callers.length < MAX_CALLERS; it = it.caller) {
      callers.unshift(it);
    }
    const boxes = [...callers, this.#zoomed].map((frame, depth) => ({ frame, x: 0, width, depth }));
    const scale = width / this.#zoomed.total;
    for (let index = callers.length; index < boxes.length; index++) {
      let { frame, x, depth } = boxes[index];
      for (const child of depth < MAX_DEPTH ? frame.children : []) {
        if (child.total * scale < MIN_FRAME_WIDTH) break;
        boxes.push({ frame: child, x, width: child.total * scale, depth: depth + 1 });
        x += child.total * scale;
      }
    }
    this.#boxes = boxes;
    const height = (boxes.at(-1).depth + 1) * FRAME_HEIGHT;
    this.#canvas.style.height = `${height}px`;
    this.#canvas.width = width * devicePixelRatio;
    this.#canvas.height = height * devicePixelRatio;
    this.#paint();
  }

  #showLegend() {
    byId("flame-title").textContent = overview.has_contexts ? "Calling contexts" : "Inline stacks";
    const keys = [
      ["--frame", overview.has_contexts ? "context" : "function"],
      overview.flame.inlined.includes(1) && ["--frame-inlined", verdict.nesting],
      hasLog && ["--frame-lost", "not applied"],
    ];
    for (const [colour, label] of keys.filter(Boolean)) {
      const key = span("key", label);
      key.style.setProperty("--key", `var(${colour})`);
      byId("legend").append(key, " ");
    }
  }

  #listen() {
    const canvas = this.#canvas;
    canvas.onmousemove = (event) => this.#describe(this.#frameAt(event));
    canvas.onmouseleave = () => this.#describe();
    canvas.onclick = (event) => this.#choose(this.#frameAt(event));
    canvas.onfocus = canvas.onblur = () => this.#moveTo(this.#cursor);
    canvas.onkeydown = (event) => this.#press(event);
    byId("flame-reset").onclick = () => {
      this.#zoom(this.#frames[0]);
      canvas.focus();
    };
    addEventListener("resize", () => this.draw());
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#paint();
  }

  #frameAt({ offsetX, offsetY }) {
    const depth = Math.floor(offsetY / FRAME_HEIGHT);
    const isHit = (box) => box.depth === depth && box.x <= offsetX && offsetX < box.x + box.width;
    return this.#boxes.find(isHit)?.frame;
  }

  #press(event) {
    const cursor = this.#cursor;
    const siblings = cursor.caller?.children ?? [];
    const actions = {
      ArrowUp: () => this.#reveal(cursor.caller),
      ArrowDown: () => this.#reveal(cursor.children[0]),
      ArrowLeft: () => this.#reveal(siblings[siblings.indexOf(cursor) - 1]),
      ArrowRight: () => this.#reveal(siblings[siblings.indexOf(cursor) + 1]),
      Enter: () => this.#choose(cursor),
      Escape: () => this.#zoom(this.#frames[0]),
    };
    if (!actions[event.key] || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  }

  #boxOf(frame) {
    return this.#boxes.find((box) => box.frame === frame);
  }

  /** Moves the cursor, and zooms if that is what it takes to see it. */
  #reveal(frame) {
    if (!frame) return;
    if (!this.#boxOf(frame)) return this.#zoom(frame);
    const view = byId("flame-view");
    const top = this.#boxOf(frame).depth * FRAME_HEIGHT;
    view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + FRAME_HEIGHT - view.clientHeight));
    this.#moveTo(frame);
  }

  #choose(frame) {
    if (!frame) return;
    this.#zoom(frame);
    if (frame.caller) this.#onSelect(frame.row);
  }

  #zoom(frame) {
    this.#zoomed = frame;
    byId("flame-reset").disabled = !frame.caller;
    byId("flame-view").scrollTop = 0;
    this.draw();
    this.#moveTo(frame);
  }

  #moveTo(frame) {
    this.#cursor = frame;
    this.#describe(frame);
    this.#paint();
  }

  #describe(frame = this.#zoomed) {
    const figures = `${percent(shareOf(frame.total))}, ${counted(frame.total, "sample")}`;
    const parts = [figures, frame.inlined && ", inlined", " · ", span("name", table.name[frame.row])];
    byId("flame-status").replaceChildren(span("", frame.caller ? parts : FLAME_HINT));
  }

  #colourOf({ row, caller, inlined }) {
    if (!caller) return "--rule";
    if (this.#isFound?.(row)) return "--frame-found";
    if (isLost(row)) return "--frame-lost";
    return inlined ? "--frame-inlined" : "--frame";
  }

  #paint() {
    const style = getComputedStyle(document.documentElement);
    const pen = this.#canvas.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${style.getPropertyValue("--mono")}`;
    pen.textBaseline = "middle";
    const letterWidth = pen.measureText("m").width;
    for (const { frame, x, width, depth } of this.#boxes) {
      const y = depth * FRAME_HEIGHT;
      pen.fillStyle = style.getPropertyValue(this.#colourOf(frame));
      pen.fillRect(x, y, width - 1, FRAME_HEIGHT - 1);
      const room = Math.floor((width - 7) / letterWidth);
      if (room < 3) continue;
      pen.fillStyle = style.getPropertyValue("--ink");
      const label = frame.caller ? fitName(table.name[frame.row], room) : "all samples";
      pen.fillText(label, x + 3, y + FRAME_HEIGHT / 2, width - 6);
    }
    const cursor = this.#canvas.matches(":focus-visible") && this.#boxOf(this.#cursor);
    if (cursor) {
      pen.strokeStyle = style.getPropertyValue("--ink");
      pen.lineWidth = 2;
      pen.strokeRect(cursor.x + 1, cursor.depth * FRAME_HEIGHT + 1, cursor.width - 3, FRAME_HEIGHT - 3);
    }
  }
}
