// <time-chart>: draws the points that schedweb/web/charts.py gives. A click opens that moment.
import uPlot from "uplot";

const HEIGHT = 112;
const SNAP_PIXELS = 6;

const number = new Intl.NumberFormat("en-US");
const compact = new Intl.NumberFormat("en-US", { notation: "compact" });
const utc = (seconds) => new Date(seconds * 1000).toISOString().replace("T", " ");

class TimeChart extends HTMLElement {
  #chart;
  #plot;
  #chosen = null; // { at, index }: the moment under the cursor, and the point that holds then
  #resizing = new ResizeObserver(() => {
    if (this.clientWidth) this.#plot.setSize({ width: this.clientWidth, height: HEIGHT });
  });

  connectedCallback() {
    this.#chart = JSON.parse(this.dataset.chart);
    const { points, series } = this.#chart;
    const columns = [0, ...series].map((_, column) => points.map((point) => point[column]));
    this.#plot = new uPlot(this.#options(), columns, this);
    this.#resizing.observe(this);
    this.#plot.over.addEventListener("click", () => this.#open());
    this.onkeydown = (event) => this.#press(event);
    this.onblur = () => this.#plot.setCursor({ left: -10, top: -10 });
  }

  disconnectedCallback() {
    this.#resizing.disconnect();
    this.#plot.destroy();
  }

  repaint() {
    this.#plot.redraw(true, true);
  }

  #options() {
    const { series, tone, is_bars: isBars, unit } = this.#chart;
    const colour = (token, opacity) => () => this.#colour(token, opacity);
    const axis = {
      stroke: colour("muted"),
      font: `11px ${getComputedStyle(this).fontFamily}`,
      ticks: { show: false },
      grid: { stroke: colour("border"), width: 1 },
    };
    const paths = isBars
      ? uPlot.paths.bars({ size: [1, 5, 5] })
      : uPlot.paths.stepped({ align: 1 });
    const styles = [
      { stroke: colour(tone), fill: colour(tone, isBars ? 1 : 0.16), width: isBars ? 0 : 1.5 },
      { stroke: colour("muted"), dash: [4, 3], width: 1.25 },
    ];
    return {
      width: this.clientWidth,
      height: HEIGHT,
      padding: [8, 12, 0, 0],
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
      scales: {
        x: { range: () => [Number(this.dataset.since), Number(this.dataset.until)] },
        y: { range: (_, least, most) => [0, Math.max(most ?? 0, 1) * 1.05] },
      },
      axes: [
        { ...axis, size: 22, space: 56, grid: { show: false }, values: timeLabels },
        {
          ...axis,
          size: 40,
          space: 24,
          ...(unit ? {} : { incrs: wholeSteps }),
          values: (_, ticks) => ticks.map(compact.format),
        },
      ],
      series: [{}, ...series.map((_, at) => ({ ...styles[at], paths, points: { show: false } }))],
      hooks: { setCursor: [(plot) => this.#follow(plot)] },
    };
  }

  // A canvas cannot read the tokens' light-dark(), so an element resolves it.
  #colour(token, opacity = 1) {
    this.style.color = `var(--${token})`;
    return getComputedStyle(this).color.replace("rgb(", "rgba(").replace(")", `, ${opacity})`);
  }

  #follow(plot) {
    const { left } = plot.cursor;
    if (left < 0) return this.#choose(null);
    const times = plot.data[0];
    const nearest = plot.posToIdx(left);
    const isNear = Math.abs(plot.valToPos(times[nearest], "x") - left) <= SNAP_PIXELS;
    if (isNear) return this.#choose({ at: times[nearest], index: nearest });
    const at = Math.max(Math.floor(plot.posToVal(left, "x")), Number(this.dataset.since));
    const index = this.#chart.is_bars ? -1 : times.findLastIndex((time) => time <= at);
    this.#choose({ at, index });
  }

  #choose(chosen) {
    this.#chosen = chosen;
    const { points, series, unit } = this.#chart;
    const values = points[chosen?.index]?.slice(1) ?? [];
    const parts = values.map((value, at) => `${number.format(value)} ${unit} ${series[at]}`);
    this.closest("figure").querySelector("output").value = chosen
      ? [`${utc(chosen.at).slice(5, 19)} UTC`, ...parts].join(" · ")
      : "";
  }

  #press(event) {
    const times = this.#plot.data[0];
    const [here, last] = [this.#chosen?.index ?? times.length, times.length - 1];
    const wanted = { ArrowLeft: here - 1, ArrowRight: here + 1, Home: 0, End: last }[event.key];
    if (event.key === "Enter") this.#open();
    if (wanted === undefined || last < 0) return;
    event.preventDefault();
    const index = Math.min(Math.max(wanted, 0), last);
    this.#plot.setCursor({ left: this.#plot.valToPos(times[index], "x"), top: 0 }, false);
    this.#choose({ at: times[index], index });
  }

  #open() {
    if (!this.#chosen) return;
    const url = new URL(location.href);
    url.searchParams.set("at", this.#chosen.at);
    location.assign(url);
  }
}

const wholeSteps = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((ten) => [ten, 2 * ten, 5 * ten]);

function timeLabels(plot, ticks, axis, space, step) {
  const [from, to] = step >= 86400 ? [5, 10] : [11, step < 60 ? 19 : 16];
  return ticks.map((seconds) => utc(seconds).slice(from, to));
}

customElements.define("time-chart", TimeChart);

const repaint = () => document.querySelectorAll("time-chart").forEach((chart) => chart.repaint());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
new MutationObserver(repaint).observe(document.documentElement, {
  attributeFilter: ["data-theme"],
});
