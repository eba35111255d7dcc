// Zips, Office files and PDFs with text, made on the spot.
import { crc32, deflateRawSync } from 'node:zlib';

/** Numbers as `[bytes, value]`, with the low byte first. */
const fields = (...numbers) => Buffer.concat(numbers.map(([bytes, value]) => Buffer.from(Array.from({ length: bytes }, (_, n) => value >>> (8 * n)))));

/** `files` is a list of `[name, content]`. */
export function zip(files) {
  const [bodies, listing] = [[], []];
  let offset = 0;
  for (const [name, content] of files.map((file) => file.map((part) => Buffer.from(part)))) {
    const packed = deflateRawSync(content);
    const about = fields([2, 20], [2, 0], [2, 8], [4, 0x21_0000], [4, crc32(content)], [4, packed.length], [4, content.length], [2, name.length], [2, 0]);
    listing.push(Buffer.from('PK\x01\x02\x14\0'), about, Buffer.alloc(10), fields([4, offset]), name);
    bodies.push(Buffer.concat([Buffer.from('PK\x03\x04'), about, name, packed]));
    offset += bodies.at(-1).length;
  }
  const directory = Buffer.concat(listing);
  return Buffer.concat([...bodies, directory, Buffer.from('PK\x05\x06\0\0\0\0'), fields([2, files.length], [2, files.length], [4, directory.length], [4, offset], [2, 0])]);
}

const SCHEMAS = 'http://schemas.openxmlformats.org';
const escaped = (text) => String(text).replaceAll('&', '&amp;').replaceAll('<', '&lt;');
const relations = (targets) => `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${targets.map(([type, target], id) => `<Relationship Id="r${id}" Type="${SCHEMAS}/officeDocument/2006/relationships/${type}" Target="${target}"/>`).join('')}</Relationships>`;

const office = (main, type, parts) => zip([
  ['[Content_Types].xml', `<Types xmlns="${SCHEMAS}/package/2006/content-types"><Default Extension="xml" ContentType="application/xml"/><Override PartName="/${main}" ContentType="application/vnd.openxmlformats-officedocument.${type}.main+xml"/></Types>`],
  ['_rels/.rels', relations([['officeDocument', main]])],
  ...parts,
]);

/** By name, each sheet's rows. A cell is text, a number, or `[number, format]`. */
export function xlsx(sheets) {
  const [names, formats, space] = [Object.keys(sheets), ['General'], `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`];
  const cell = (row) => (value, column) => {
    const [at, [number, format = 'General']] = [`r="${String.fromCharCode(65 + column)}${row + 1}"`, [value].flat()];
    if (!formats.includes(format)) formats.push(format);
    return typeof value === 'string' ? `<c ${at} t="inlineStr"><is><t>${escaped(value)}</t></is></c>` : `<c ${at} s="${formats.indexOf(format)}"><v>${number}</v></c>`;
  };
  const written = names.map((name, n) => [`xl/worksheets/sheet${n}.xml`, `<worksheet ${space}><sheetData>${sheets[name].map((cells, row) => `<row r="${row + 1}">${cells.map(cell(row)).join('')}</row>`).join('')}</sheetData></worksheet>`]);
  return office('xl/workbook.xml', 'spreadsheetml.sheet', [
    ['xl/workbook.xml', `<workbook ${space} xmlns:r="${SCHEMAS}/officeDocument/2006/relationships"><sheets>${names.map((name, n) => `<sheet name="${name}" sheetId="${n + 1}" r:id="r${n}"/>`).join('')}</sheets></workbook>`],
    ['xl/_rels/workbook.xml.rels', relations([...names.map((_, n) => ['worksheet', `worksheets/sheet${n}.xml`]), ['styles', 'styles.xml']])],
    ['xl/styles.xml', `<styleSheet ${space}><numFmts>${formats.map((code, n) => `<numFmt numFmtId="${164 + n}" formatCode='${escaped(code)}'/>`).join('')}</numFmts><cellXfs>${formats.map((_, n) => `<xf numFmtId="${164 + n}"/>`).join('')}</cellXfs></styleSheet>`],
    ...written,
  ]);
}

const paragraph = (text) => `<w:p><w:r>${text === '\f' ? '<w:br w:type="page"/>' : `<w:t>${escaped(text)}</w:t>`}</w:r></w:p>`;
const wordTable = (rows) => `<w:tbl>${rows.map((cells) => `<w:tr>${cells.map((text) => `<w:tc>${paragraph(text)}</w:tc>`).join('')}</w:tr>`).join('')}</w:tbl>`;

/** A block is a paragraph, a table's rows, or `\f` for a page break. */
export const docx = (blocks) => office('word/document.xml', 'wordprocessingml.document', [
  ['word/document.xml', `<w:document xmlns:w="${SCHEMAS}/wordprocessingml/2006/main"><w:body>${blocks.map((block) => (Array.isArray(block) ? wordTable(block) : paragraph(block))).join('')}</w:body></w:document>`],
]);

const FONTS = '/Font<</L<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>/K<</Type/Font/Subtype/Type0/BaseFont/HYSMyeongJo-Medium/Encoding/UniKS-UCS2-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType0/BaseFont/HYSMyeongJo-Medium/CIDSystemInfo<</Registry(Adobe)/Ordering(Korea1)/Supplement 1>>/FontDescriptor<</Type/FontDescriptor/FontName/HYSMyeongJo-Medium/Flags 6>>>>]>>>>';
export const SCAN = 'q 595 0 0 842 0 0 cm BI /W 2 /H 1 /CS/G /BPC 8 /F/AHx ID 00ff> EI Q';
export const BARS = '0 0 1 rg 80 100 40 90 re f 140 100 40 150 re f 200 100 40 60 re f 260 100 40 120 re f';

/** Each page is a list of lines, table rows, `SCAN` and `BARS`. Korean is in a font that is named, and not included. */
export function report(pages, trailer = '') {
  const text = (words, x, y) => `BT 0 g ${x} ${y} Td ${/[가-힣]/.test(words) ? `/K 10 Tf <${Buffer.from(words, 'utf16le').swap16().toString('hex')}>` : `/L 10 Tf <${Buffer.from(words, 'latin1').toString('hex')}>`} Tj ET`;
  const line = (item, n) => ([SCAN, BARS].includes(item) ? item : [item].flat().map((cell, column) => text(cell, 50 + 120 * column, 800 - 14 * n)).join(' '));
  const objects = [`<</Type/Catalog/Pages 2 0 R>>`, `<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, n) => `${2 * n + 4} 0 R`).join(' ')}]>>`, `<<${FONTS}>>`];
  for (const content of pages.map((lines) => lines.map(line).join('\n'))) {
    objects.push(`<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources 3 0 R/Contents ${objects.length + 2} 0 R>>`, `<</Length ${content.length}>>\nstream\n${content}\nendstream`);
  }
  let file = '%PDF-1.4\n';
  const table = objects.map((object, index) => {
    const offset = file.length;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
    return `${String(offset).padStart(10, '0')} 00000 n \n`;
  });
  const size = objects.length + 1;
  return `${file}xref\n0 ${size}\n0000000000 65535 f \n${table.join('')}trailer\n<</Size ${size}/Root 1 0 R${trailer}>>\nstartxref\n${file.length}\n%%EOF`;
}

/** For a trailer: a password that nobody knows. */
export const LOCKED = `/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<${'11'.repeat(32)}>/U<${'22'.repeat(32)}>>>`;
