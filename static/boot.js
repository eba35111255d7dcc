import start from './intab-web.js';

await start();
