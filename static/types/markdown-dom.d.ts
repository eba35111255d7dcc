export default function start(): Promise<unknown>;
