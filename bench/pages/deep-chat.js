// TUNED turns on deep-chat's options for long answers and long conversations: partialRender and paged history.
// (maxVisibleMessages is left alone: at 100 it made opening 1,000 messages far slower.)
import 'deep-chat';
import { KEY, MODEL, loadHistory, ping, query } from './shared.js';

const chat = document.createElement('deep-chat');
chat.style.cssText = `width:100%;height:100vh;border:0;display:${query.has('closed') ? 'none' : 'block'}`;
const tools = [{ name: 'ping', description: 'Ping', input_schema: { type: 'object', properties: {} } }];
const function_handler = (calls) => Promise.all(calls.map(async () => ({ response: await ping() })));
chat.directConnection = { claude: { key: KEY, model: MODEL, max_tokens: 32000, tools, function_handler } };
chat.connect = { url: `${location.origin}/v1/messages`, stream: TUNED ? { partialRender: true } : true };
chat.images = true;
if (query.has('history')) {
  const all = (await loadHistory()).map(({ role, content }) => ({ role: role === 'user' ? role : 'ai', text: content }));
  if (TUNED) chat.loadHistory = (page) => all.slice(-50 * (page + 1), all.length - 50 * page);
  else chat.history = all;
}
document.body.append(chat);
