// The official MCP client, driven by lines: `null` lists the tools, `[name, arguments, timeout?]` calls one.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { createWriteStream, createReadStream } from "node:fs";

const output = createWriteStream(process.argv[3]);
const client = new Client({ name: "test", version: "1" });
let changes = 0;
client.setNotificationHandler(ToolListChangedNotificationSchema, () => void changes++);
await client.connect(new StdioClientTransport({ command: "postern", args: ["mcp"], env: process.env }));
for await (const line of createInterface({ input: createReadStream(process.argv[2]) })) {
  const call = JSON.parse(line);
  const options = { timeout: call?.[2] };
  const failed = (/** @type {Error} */ error) => ({ isError: true, content: [{ text: error.message }] });
  const result = call ? await client.callTool({ name: call[0], arguments: call[1] }, undefined, options).catch(failed) : await client.listTools();
  output.write(JSON.stringify({ ...result, changes }) + "\n");
}
await client.close();
