// The figures behind the {play} directive. They draw stored numbers and compute no result:
// .tools/play_numbers.py writes those, and critlab.css holds the colours.
(() => {
  "use strict";
  const [WIDTH, HEIGHT] = [320, 250];
  const EDGE = { left: 52, right: WIDTH - 14, top: 30, bottom: HEIGHT - 42 };

  const minus = (number) => String(number).replace("-", "−");
  const indices = (list) => list.map((_, i) => i);

  function add(parent, tag, attributes = {}, text = "") {
    const isSvg = tag === "svg" || parent instanceof SVGElement;
    const node = isSvg
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
    return parent.appendChild(node);
  }

  function panel(parent, title) {
    const viewBox = `0 0 ${WIDTH} ${HEIGHT}`;
    const svg = add(parent, "svg", { viewBox, role: "img", "aria-label": title });
    add(svg, "text", { x: WIDTH / 2, y: 15, class: "heading" }, title);
    return svg;
  }

  // An axis is {label, range, ticks}, and `name` turns a tick into its text.
  function chart(parent, title, xAxis, yAxis) {
    const svg = panel(parent, title);
    const scale = ([low, high], from, to) => (v) => from + ((v - low) / (high - low)) * (to - from);
    const x = scale(xAxis.range, EDGE.left, EDGE.right);
    const y = scale(yAxis.range, EDGE.bottom, EDGE.top);
    for (const tick of xAxis.ticks) {
      add(svg, "line", { x1: x(tick), x2: x(tick), y1: EDGE.top, y2: EDGE.bottom, class: "grid" });
      add(svg, "text", { x: x(tick), y: EDGE.bottom + 17 }, minus(xAxis.name?.(tick) ?? tick));
    }
    for (const tick of yAxis.ticks) {
      add(svg, "line", { x1: EDGE.left, x2: EDGE.right, y1: y(tick), y2: y(tick), class: "grid" });
      add(svg, "text", { x: EDGE.left - 6, y: y(tick) + 4, class: "end" }, minus(tick));
    }
    add(svg, "text", { x: (EDGE.left + EDGE.right) / 2, y: HEIGHT - 6 }, xAxis.label);
    const upright = `translate(13 ${(EDGE.top + EDGE.bottom) / 2}) rotate(-90)`;
    add(svg, "text", { transform: upright }, yAxis.label);
    return {
      dot: (u, v, style, r = 4) => add(svg, "circle", { cx: x(u), cy: y(v), r, class: style }),
      line: (us, vs, style) =>
        add(svg, "polyline", { points: us.map((u, i) => [x(u), y(vs[i])]).join(" "), class: style }),
      label: (u, v, style, text) => add(svg, "text", { x: x(u), y: y(v), class: style }, text),
    };
  }

  // Each figure gives its slider's label, values and start, and a draw() that returns a sentence.
  const FIGURES = {
    "eight-node": (data) => ({
      label: "Control parameter s",
      values: data.s,
      start: 0,
      draw(parent, at) {
        const [wide, high] = [0, 1].map(
          (node) => 1.1 * Math.max(...data.cloud.flat().map((cell) => Math.abs(cell[node]))),
        );
        const cloud = chart(
          parent,
          "The cells, around their mean",
          { label: "Node 1", range: [-wide, wide], ticks: [-0.2, 0, 0.2] },
          { label: "Node 2", range: [-high, high], ticks: [-0.1, 0, 0.1] },
        );
        for (const [u, v] of data.cloud[at]) cloud.dot(u, v, "blue faint", 2.5);
        const top = Math.ceil(Math.max(...data.score) + 0.3);
        const curve = chart(
          parent,
          "Their CCNE score",
          { label: "s", range: [-0.52, 0.22], ticks: [-0.4, -0.2, 0, 0.2] },
          { label: "Relative to the first", range: [0, top], ticks: indices([...Array(top + 1)]) },
        );
        curve.line(data.s, data.score, "blue");
        curve.dot(data.s[at], data.score[at], "orange", 6);
        return `At s = ${minus(data.s[at])}, node 1 has mean ${data.mean[at]} and SD ${data.sd[at]}.
          The score is ${data.score[at]} times its first value.`;
      },
    }),

    "stage-size": (data) => ({
      label: "Cells in stage t2",
      values: data.sizes,
      start: data.sizes.indexOf(80),
      draw(parent, at) {
        const stages = indices(data.stages);
        const middle = data.stages.indexOf("t2");
        const score = { label: "Relative to the others", range: [0.5, 1.8], ticks: [0.5, 1, 1.5] };
        const course = chart(
          parent,
          "The score of each stage",
          { label: "Stage", range: [-0.3, 4.3], ticks: stages, name: (i) => data.stages[i] },
          score,
        );
        const trend = chart(
          parent,
          "The score of t2",
          { label: "Cells in t2", range: [10, 170], ticks: [40, 80, 120, 160] },
          score,
        );
        const methods = [
          ["published", data.published, "orange dashed"],
          ["default", data.matched, "blue"],
        ];
        const sentences = methods.map(([name, runs, style], row) => {
          const { score: scores, critical } = runs[at];
          course.line(stages, scores, style);
          for (const i of stages) {
            course.dot(i, scores[i], style);
            if (critical.includes(data.stages[i])) course.dot(i, scores[i], `${style} ring`, 9);
          }
          trend.line(data.sizes, runs.map((run) => run.score[middle]), style);
          trend.dot(data.sizes[at], scores[middle], style, 6);
          const height = 1.68 - 0.13 * row;
          trend.line([98, 116], [height + 0.03, height + 0.03], style);
          trend.label(120, height, `${style} start`, name);
          return `The ${name} method scores t2 at ${scores[middle]} times the others,
            and calls ${critical.join(" and ") || "no stage"} critical.`;
        });
        return sentences.join(" ");
      },
    }),

    "toy-orders": (data) => ({
      label: "Order",
      values: indices(data.cells),
      start: 0,
      draw(parent, at) {
        const svg = panel(parent, `Cells and genes at order ${at}`);
        const [left, right, row] = [105, 215, (i) => 52 + 56 * i];
        data.matrix.forEach((weights, cell) =>
          weights.forEach((weight, gene) => {
            const ends = { x1: left, y1: row(cell), x2: right, y2: row(gene) };
            add(svg, "line", { ...ends, "stroke-width": weight, class: "link" });
          }),
        );
        const sides = [
          { kind: "Cells", letter: "c", orders: data.cells, x: left, words: left - 28, end: "end" },
          { kind: "Genes", letter: "g", orders: data.genes, x: right, words: right + 28, end: "start" },
        ];
        const read = sides[at % 2];
        const colours = ["blue", "orange", "green", "purple"];
        for (const side of sides) {
          side.orders[at].forEach((value, i) => {
            const style = side === read ? colours[i] : "grey";
            add(svg, "circle", { cx: side.x, cy: row(i), r: 7 + 15 * value, class: style });
            const text = `${side.letter}${i}: ${value.toFixed(2)}`;
            add(svg, "text", { x: side.words, y: row(i) + 4, class: side.end }, text);
          });
        }
        const last = data.cells.length - 1;
        const even = indices(data.cells).filter((order) => order % 2 === 0);
        const history = chart(
          parent,
          `${read.kind} at ${at % 2 ? "odd" : "even"} orders so far`,
          { label: "Order", range: [-0.5, last + 2], ticks: even },
          { label: "Complexity, rescaled", range: [-0.05, 1.05], ticks: [0, 0.5, 1] },
        );
        const seen = indices(data.cells).filter((order) => order <= at && order % 2 === at % 2);
        const now = read.orders[at];
        now.forEach((value, i) => {
          history.line(seen, seen.map((order) => read.orders[order][i]), colours[i]);
          history.dot(at, value, colours[i]);
          history.label(at + 0.5, value - 0.02, `${colours[i]} start`, read.letter + i);
        });
        const ranking = indices(now).sort((a, b) => now[b] - now[a]);
        return `${read.kind} at order ${at}, from most to least complex:
          ${ranking.map((i) => read.letter + i).join(", ")}.`;
      },
    }),

    "toggle-switch": (data) => ({
      label: "Drive",
      values: data.drives,
      start: 0,
      draw(parent, at) {
        const gene = (label) => ({ label, range: [0, 2.7], ticks: [0, 1, 2] });
        const cloud = chart(parent, "The cells", gene("Gene A"), gene("Gene B"));
        for (const [a, b] of data.cloud[at]) cloud.dot(a, b, "blue faint", 2.5);
        const landscape = chart(
          parent,
          "Their landscape",
          { label: "Soft mode, A − B", range: [-2.4, 2.4], ticks: [-2, -1, 0, 1, 2] },
          { label: "Height", range: [-5, 0.5], ticks: [] },
        );
        landscape.line(data.lean, data.height[at], "orange");
        return `At a drive of ${data.drives[at]}, the SD of A − B is ${data.sd[at]}.`;
      },
    }),

    "out-of-step": (data) => ({
      label: "Spread of speeds",
      values: data.spreads,
      start: 0,
      draw(parent, at) {
        const { cells, wider, score, verdict, explanation } = data.runs[at];
        const days = { label: "Day", range: [-0.5, 6.5], ticks: indices(cells) };
        const state = { label: "State", range: [-1.4, 1.4], ticks: [-1, 0, 1] };
        const course = chart(parent, "The cells", days, state);
        cells.forEach((states, day) =>
          states.forEach((y, i) => course.dot(day + 0.6 * (i / states.length - 0.5), y, "blue faint", 2)),
        );
        const ratio = { label: "Ratio", range: [0, 9], ticks: [0, 1, 3, 5, 7] };
        const widths = chart(parent, "How wide each day is", days, ratio);
        const tested = indices(cells).slice(1);
        const curves = [
          ["width, relative to day 0", wider, "orange dashed"],
          ["soft mode's score", score, "blue"],
        ];
        curves.forEach(([name, values, style], row) => {
          const height = 8.5 - 0.85 * row;
          widths.line(tested, values, style);
          widths.line([-0.3, 0.4], [height + 0.2, height + 0.2], style);
          widths.label(0.6, height, `${style} start`, name);
        });
        const middle = tested.indexOf(3);
        return `Day 3 is ${wider[middle].toFixed(1)} times as wide as day 0.
          Its score is ${score[middle]}, and its verdict is "${verdict[middle]}"${explanation[middle] && `, by ${explanation[middle]}`}.`;
      },
    }),
  };

  for (const root of document.querySelectorAll("[data-play]")) {
    const figure = FIGURES[root.dataset.play](JSON.parse(root.dataset.numbers));
    const control = add(root, "label");
    const label = add(control, "span");
    const range = { type: "range", max: figure.values.length - 1, value: figure.start };
    const slider = add(control, "input", { ...range, "aria-label": figure.label });
    const panels = add(root, "div", { class: "panels" });
    const sentence = add(root, "p", { role: "status" });
    const update = () => {
      const value = minus(figure.values[slider.valueAsNumber]);
      label.textContent = `${figure.label}: ${value}`;
      slider.setAttribute("aria-valuetext", value);
      panels.replaceChildren();
      sentence.textContent = figure.draw(panels, slider.valueAsNumber);
    };
    slider.addEventListener("input", update);
    update();
  }
})();
