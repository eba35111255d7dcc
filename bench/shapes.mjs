// Replies that are one thing from start to end. Each keeps a single block open, which is what makes a renderer quadratic.
import { CODE, LAST_WORD, WORDS, random } from './content.mjs';

const words = (int, count) => Array.from({ length: count }, () => WORDS[int(WORDS.length)]).join(' ');
const repeated = (sentence) => ({ piece: () => sentence });
const code = (int, n) => `${CODE.python(words(int, 1), words(int, 1), n)}\n`;

export const SHAPES = {
  paragraph: { piece: (int) => `${words(int, 12)} **${words(int, 2)}** ${words(int, 6)}. ` },
  lines: { piece: (int) => `${words(int, 8)}\n` },
  list: { piece: (int, n) => `${n % 3 ? '  ' : ''}- **${words(int, 1)}**: ${words(int, 7)}\n` },
  table: { start: '| Name | Role | Cost |\n|---|---|--:|\n', piece: (int) => `| ${words(int, 1)} | ${words(int, 5)} | ${int(999)} |\n` },
  code: { start: '```python\n', piece: code, end: '```' },
  quote: { piece: (int) => `> ${words(int, 30)}\n>\n` },
  math: { piece: (int, n) => `${words(int, 12)} $x_{${n}}^2$:\n\n$$\\frac{${n}}{\\sqrt{a^2+b^2}}$$\n\n` },
  cjk: repeated('流式输出需要在**每一帧**内完成渲染。ブラウザの中で動きます。긴 대화도 빠르게 열려야 합니다. '),
  arabic: repeated('يجب أن تبقى المحادثة **الطويلة** سريعة في كل وقت، مثل intab 2027. '),
  hindi: repeated('लंबी बातचीत भी तेज़ रहनी चाहिए 👩‍💻 บทสนทนายาวต้องเร็วเสมอ। '),
  thinking: { kind: 'thinking', piece: (int) => `${words(int, 50)}.\n\n` },
  write_file: { kind: 'tool_use', piece: code },
};

/** A block of at least `bytes` UTF-8 bytes. */
export function shaped(name, bytes) {
  const [{ kind, start = '', piece, end = '' }, int] = [SHAPES[name], random(3)];
  let text = start;
  for (let n = 0; Buffer.byteLength(text) < bytes; n++) text += piece(int, n);
  if (kind === 'tool_use') return { kind, text: JSON.stringify({ path: 'long.py', content: text }) };
  return { kind, text: kind ? text : `${text}${end}\n\n${LAST_WORD}` };
}
