// The parts of /api/v1/ that the page uses. docs/api.md describes them.

type Health = "ok" | "warning" | "down";
type Labels = Record<string, string>;

interface End {
  guid: string;
  port: number;
  name: string;
  panel?: string;
}

interface Finding {
  kind: string;
  details: { detail?: string; since?: number; action?: string; links?: number };
}

interface Problem {
  end: End;
  far_end: End | null;
  health: Health;
  findings: Finding[];
}

interface Port extends Problem {
  state: string;
  width: string;
  speed: string;
  down_since: number;
  lid: number;
  port_guid: string;
  serial_number: string;
  transmit_bytes_per_second: number | null;
  receive_bytes_per_second: number | null;
  utilization: number | null;
}

interface ChartPoint {
  after: number;
  before: number;
  errors: number;
  load: number | null;
  waiting: number | null;
}

interface LinkEnd extends Port {
  module: {
    cable: Labels;
    celsius: number[];
    receive_watts: number[];
    transmit_watts: number[];
  } | null;
  chart: ChartPoint[];
}

interface FabricNode {
  guid: string;
  name: string;
  description: string;
  type: string;
  reachable: boolean;
  health: Health;
  port_count: number;
  all_ports: boolean;
  ports: Port[];
}

interface FabricEvent {
  kind: string;
  after?: number;
  before: number;
  end: End | null;
  far_end?: End | null;
  detail?: string;
  counter?: string;
  cause?: string;
  increase?: number;
}

interface Sweep {
  up: boolean;
  problem: string;
  discovery_problem: string;
  paused: boolean;
  last_sweep_time: number;
  last_sweep_seconds: number;
  collectors: Record<string, boolean>;
  last_read: number;
  ports: number;
  ports_read: number;
  ports_failed: number;
}

interface Answers {
  status: {
    version: string;
    time: number;
    mode: string;
    source: string;
    sweep_interval_seconds: number;
    telemetry_path: string;
    fabric: Sweep | null;
  };
  overview: {
    counts: { switches: number; adapters: number; links: number; links_down: number };
    subnet_managers: Labels[];
    problem_count: number;
    problems: Problem[];
    busiest: Port[];
  };
  nodes: { count: number; nodes: FabricNode[] };
  link: Problem & { ports: LinkEnd[]; events: FabricEvent[] };
  events: { events: FabricEvent[] };
  host: { devices: Labels[]; ports: Labels[] };
  totals: { nodes: { ports: { port: number; totals: Record<string, number> }[] }[] };
}

// Not of the API: where the user is on a view, as kept in the browser's history.

interface FocusedLink {
  card: string;
  href: string;
}

interface Place {
  scroll: number;
  focus: FocusedLink | null;
}
