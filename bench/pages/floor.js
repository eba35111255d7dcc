// The floor: no Markdown, one append per animation frame to the last paragraph's text node, and a bare tool loop.
import { bareChat, loadHistory, post, textOf, userMessage } from './shared.js';

const messages = await loadHistory();
const tools = [{ name: 'ping', input_schema: { type: 'object' } }];

const add = bareChat(async (text, images) => {
  messages.push(userMessage(text, images));
  add(text);
  let node = add(''), answer = '', pending = '', frame;
  const flush = () => {
    const [rest, ...paragraphs] = pending.split(/(?<=\n\n)(?!$)/);
    if (node.data.endsWith('\n\n')) node = add('');
    node.appendData(rest);
    for (const paragraph of paragraphs) node = add(paragraph);
    answer += pending;
    node.parentNode.parentNode.scrollTop = 1e9;
    pending = '';
    frame = undefined;
  };
  for (;;) {
    let call;
    for await (const events of post({ messages, tools })) {
      call ??= events.find((event) => event.content_block?.type === 'tool_use')?.content_block;
      pending += textOf(events);
      if (pending) frame ??= requestAnimationFrame(flush);
    }
    if (!call) break;
    messages.push({ role: 'assistant', content: [call] }, { role: 'user', content: [{ type: 'tool_result', tool_use_id: call.id, content: 'pong' }] });
  }
  messages.push({ role: 'assistant', content: answer + pending });
});
for (const { content } of messages) add(content.at(-1).text ?? content);
