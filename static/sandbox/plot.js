// Draws a Vega-Lite spec that holds all of its data.
import * as vega from 'vega';
import { compile } from 'vega-lite';

const PNG_SCALE = 2;
const MAX_PIXELS = 50e6;
const CONFIG = { view: { continuousWidth: 480, continuousHeight: 300, step: 36 } };

// A worker has no document, so Vega would guess how wide text is.
const ruler = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext('2d'));
const { textMetrics, font } = /** @type {any} */ (vega);
textMetrics.width = (/** @type {object} */ item, /** @type {unknown} */ text) => {
  ruler.font = font(item);
  return ruler.measureText(String(text ?? '').trim()).width;
};

/** Gives the picture, and the warnings. @param {import('vega-lite').TopLevelSpec} spec @param {boolean} asPng */
export async function draw(spec, asPng) {
  const [warnings, errors] = [new Set(), /** @type {unknown[]} */ ([])];
  const logger = Object.assign(vega.logger(), {
    warn: (/** @type {unknown[]} */ ...words) => (warnings.add(`plot: warning: ${words.join(' ')}\n`), logger),
    error: (/** @type {unknown} */ error) => (errors.push(error), logger),
  });
  const view = new vega.View(vega.parse(compile(spec, { logger, config: CONFIG }).spec), { renderer: 'none', logger });
  const svg = await view.toSVG().finally(() => view.finalize());
  if (errors.length) throw errors[0] instanceof Error ? errors[0] : Error(String(errors[0]));
  if (!asPng) return [new TextEncoder().encode(svg), [...warnings].join('')];

  const [width, height] = ['width', 'height'].map((side) => PNG_SCALE * Number(svg.match(RegExp(` ${side}="([\\d.]+)"`))?.[1]));
  if (!(width * height <= MAX_PIXELS)) throw Error(`the chart is too large for a PNG: ${width}×${height}. Give it a width and a height.`);
  const canvas = new OffscreenCanvas(width, height);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(PNG_SCALE, PNG_SCALE);
  await view.toCanvas(1, { externalContext: context });
  return [await (await canvas.convertToBlob()).arrayBuffer(), [...warnings].join('')];
}
