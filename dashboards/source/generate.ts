// Writes the dashboards as JSON into the directory that is its argument.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { build } from "./frame.js";
import { exporter } from "./pages/exporter.js";
import { hardware } from "./pages/hardware.js";
import { hosts } from "./pages/hosts.js";
import { job } from "./pages/job.js";
import { link } from "./pages/link.js";
import { overview } from "./pages/overview.js";
import { qos } from "./pages/qos.js";
import { switchPage } from "./pages/switch.js";

const directory = process.argv[2];
if (!directory) throw new Error("usage: generate.js DIRECTORY");

mkdirSync(directory, { recursive: true });
for (const page of [overview, job, switchPage, link, hardware, hosts, qos, exporter]) {
  writeFileSync(join(directory, `${page.name}.json`), `${JSON.stringify(build(page), null, 2)}\n`);
}
