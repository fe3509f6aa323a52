// An ordinary MCP server, written with the TypeScript SDK, that knows nothing of folderd but the
// keys of _meta. Node 22 runs it as it is: node server.ts
import { existsSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { RequestHandlerExtra } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { CallToolResult, ServerNotification, ServerRequest } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";

const needed: string | undefined = process.env.NEEDS_FILE;
if (needed !== undefined && !existsSync(needed)) {
  process.exit(1);
}

function reply(value: Record<string, unknown>): CallToolResult {
  return { content: [{ type: "text", text: JSON.stringify(value) }], structuredContent: value };
}

const server: McpServer = new McpServer({ name: "typescript", version: "1.0.0" });

server.registerTool(
  "inspect",
  { description: "Shows what this process was given.", annotations: { readOnlyHint: true } },
  (extra: RequestHandlerExtra<ServerRequest, ServerNotification>): CallToolResult =>
    reply({ meta: extra._meta, env: process.env, pid: process.pid }),
);

server.registerTool(
  "repeat",
  {
    description: "Repeats a word.",
    inputSchema: { word: z.string().min(2), times: z.number().int().min(1).max(5).default(2), between: z.string().nullable().optional() },
    outputSchema: { text: z.string() },
  },
  ({ word, times, between }: { word: string; times: number; between?: string | null }): CallToolResult =>
    reply({ text: Array<string>(times).fill(word).join(between ?? "") }),
);

server.registerTool("hang", { description: "Never answers, and reads nothing more." }, (): CallToolResult => {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  return reply({});
});

server.registerTool("die", { description: "Ends the process." }, (): CallToolResult => process.exit(1));

await server.connect(new StdioServerTransport());
