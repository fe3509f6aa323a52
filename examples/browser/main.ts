// A page that calls folderd from another origin: it creates a folder, reads it, sees the change
// come through Watch, and reads the reason of an error. docs/rpc.md says how to build and run it.
import { type Client, ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";

import { ErrorDetailSchema, Reason } from "./gen/folder/v1/error_pb";
import { FolderService } from "./gen/folder/v1/folder_service_pb";

function connect(baseUrl: string, token: string): Client<typeof FolderService> {
  const bearer: Interceptor = (next) => (request) => {
    request.header.set("Authorization", `Bearer ${token}`);
    return next(request);
  };
  return createClient(FolderService, createConnectTransport({ baseUrl, interceptors: [bearer] }));
}

// reasonOf returns undefined when the service did not answer, or the browser withheld its answer.
function reasonOf(error: unknown): Reason | undefined {
  return ConnectError.from(error).findDetails(ErrorDetailSchema).at(0)?.reason;
}

async function tour(folders: Client<typeof FolderService>): Promise<void> {
  const stop = new AbortController();
  const changes = folders.watch({}, { signal: stop.signal })[Symbol.asyncIterator]();
  await changes.next(); // The first message is a heartbeat. Every change after it will come.

  const made = await folders.create({ folders: [{ name: "Invoices" }], requestId: crypto.randomUUID() });
  log(`created ${made.folders[0].name}`);

  const read = await folders.read({ keys: { values: [made.folders[0].id] }, fields: ["path"] });
  log(`read ${read.folders[0].path}`);

  for (let next = await changes.next(); !next.done; next = await changes.next()) {
    const change = next.value.change;
    if (change && change.id === made.outcome?.change) {
      log(`watched ${change.folders[0].after?.name}`);
      break;
    }
  }
  stop.abort();

  try {
    await folders.delete({ ids: ["/No such folder"] });
  } catch (error: unknown) {
    log(`refused with ${Reason[reasonOf(error) ?? Reason.UNSPECIFIED]}`);
  }
}

function log(line: string): void {
  document.querySelector("#log")?.append(`${line}\n`);
}

function field(id: string): string {
  return (document.getElementById(id) as HTMLInputElement).value;
}

document.querySelector("form")?.addEventListener("submit", (event: SubmitEvent): void => {
  event.preventDefault();
  tour(connect(field("url"), field("token")))
    .catch((error: unknown) => log(`failed: ${ConnectError.from(error).rawMessage}`))
    .finally(() => log("done"));
});
