// What users do beyond workloads A to E, measured for intab alone: at a usual size, and at ten times that.
import { longChat, longRun, manyChats, secondVisit } from './chats.mjs';
import { largeFile, largeRequest, photos } from './files.mjs';
import { inWidget, shapes, smoothness } from './replies.mjs';
import { pdfTools, pictureTools, projectTools, sheetTools, wordTools } from './workspace.mjs';

const scaled = {
  ...shapes,
  'reply in the widget': inWidget,
  'long chat': longChat,
  'many chats': manyChats,
  'long run': longRun,
  photos,
  'UTF-8 file': largeFile('UTF-8'),
  'EUC-KR file': largeFile('EUC-KR'),
  'public request': largeRequest,
  'tools on a project': projectTools,
  'tools on a PDF': pdfTools,
  'tools on a sheet': sheetTools,
  'tools on a Word file': wordTools,
  'tools on pictures': pictureTools,
};

export const wide = Object.fromEntries([
  ['W smoothness', smoothness],
  ['W second visit', secondVisit],
  ...Object.entries(scaled).flatMap(([name, measure]) => [1, 10].map((scale) => [`W ${name} ×${scale}`, (c, fake) => measure(c, fake, scale)])),
]);
