// Seeded test content: Markdown answers, a long conversation, noise PNGs.
import { crc32, deflateSync } from 'node:zlib';

export const LAST_WORD = 'ENDOFANSWER';
export const HISTORY_TURNS = 500;
export const turnMark = (n) => `TURN${n}END`;

export const WORDS = 'the a stream buffer token parser render frame request proxy widget layout memory module value thread cache handles returns before after because each quickly small large every which with into'.split(' ');
const CJK = ['流式输出需要在每一帧内完成渲染。', 'ブラウザの中でエージェントが動きます。', '긴 대화도 빠르게 열려야 합니다.'];
export const CODE = {
  rust: (a, b, n) => `let ${a}_${n}: Vec<u8> = ${b}.iter().map(|x| x + ${n}).collect(); // ${b}`,
  python: (a, b, n) => `${a}_${n} = [len(x) for x in ${b} if x != "${a}"]  # ${b}`,
  javascript: (a, b, n) => `const ${a}${n} = await ${b}.get("${a}", { retries: ${n} });`,
};

export function random(seed) {
  return (n) => ((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) >>> 8) % n;
}

/** Block generators, each keyed by the HTML tag it must become. */
function blocks(seed) {
  const int = random(seed);
  const pick = (list) => list[int(list.length)];
  const times = (n, f, sep) => Array.from({ length: n }, (_, i) => f(i)).join(sep);
  const words = (n) => times(n, () => pick(WORDS), ' ');
  return {
    h2: () => `## Section ${words(3)}`,
    p: () => `${words(25)} **${words(2)}** ${words(15)} \`${words(1)}\` ${words(20)}. ${pick(CJK)}`,
    ul: () => times(3 + int(3), () => `- *${words(1)}* ${words(8)}`, '\n'),
    pre: () => {
      const lang = pick(Object.keys(CODE));
      return `\`\`\`${lang}\n${times(6 + int(8), (i) => CODE[lang](words(1), words(1), i), '\n')}\n\`\`\``;
    },
    ol: () => times(3, (i) => `${i + 1}. ${words(9)}`, '\n'),
    table: () => `| Name | Role | Cost |\n|---|---|---|\n${times(4, () => `| ${words(1)} | ${words(4)} | ${int(999)} |`, '\n')}`,
  };
}

/** An answer of at least `bytes` UTF-8 bytes, and how many of each element it holds. */
export function answer(bytes) {
  const kinds = Object.entries(blocks(1));
  const counts = {};
  let text = '';
  for (let i = 0; Buffer.byteLength(text) < bytes; i++) {
    const [tag, make] = kinds[i % kinds.length];
    counts[tag] = (counts[tag] ?? 0) + 1;
    text += `${make()}\n\n`;
  }
  return { text: text + LAST_WORD, counts };
}

/** One past answer: a paragraph and a list; every fifth has code, every tenth a table. */
export function turn(n) {
  const b = blocks(n + 2);
  return [b.p(), b.ul(), n % 5 === 0 && b.pre(), n % 10 === 3 && b.table(), turnMark(n)].filter(Boolean).join('\n\n');
}

export const history = () => Array.from({ length: HISTORY_TURNS }, (_, i) => [
  { role: 'user', content: `bench turn ${i + 1}` },
  { role: 'assistant', content: turn(i + 1) },
]).flat();

/** A square PNG of noise; the default side makes it 1 MB. */
export function png(seed, side = 577) {
  const int = random(seed);
  const row = side * 3 + 1;
  const pixels = Buffer.alloc(row * side).map((_, i) => (i % row ? int(1 << 24) >>> 16 : 0));
  const u32 = (n) => Buffer.from([n >>> 24, n >>> 16, n >>> 8, n]);
  const chunk = (type, data) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([u32(data.length), body, u32(crc32(body))]);
  };
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', Buffer.concat([u32(side), u32(side), Buffer.from([8, 2, 0, 0, 0])])),
    chunk('IDAT', deflateSync(pixels)),
    chunk('IEND', Buffer.alloc(0)),
  ]);
}
