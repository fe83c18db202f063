// The frame around the pages.
import { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { moduleColours } from "./colours";
import { SELECTION } from "./data/filters";
import type { Info, Source } from "./data/types";
import { sentence } from "./format";
import { baseName, printable } from "./names";
import { FlamePage } from "./pages/flame";
import { FunctionPage } from "./pages/function";
import { OverviewPage } from "./pages/overview";
import { ParallelPage } from "./pages/parallel";
import { TimelinePage } from "./pages/timeline";
import { TreePage } from "./pages/tree";
import { Dialogs, openDialog } from "./parts/dialogs";
import { useShortcuts } from "./parts/keys";
import { Empty, WarningList } from "./parts/notices";
import { CLEARED, SelectionBar } from "./parts/selection";
import { Strip } from "./parts/strip";
import { go, linkTo, usePlace, type Place } from "./place";
import { SceneContext, whileBusy, type Scene } from "./scene";

const PAGES = [
  { name: "overview", title: "Overview", Page: OverviewPage },
  { name: "flame", title: "Flame graph", Page: FlamePage },
  { name: "tree", title: "Tree", Page: TreePage },
  { name: "function", title: "Function", Page: FunctionPage },
  { name: "timeline", title: "Timeline", Page: TimelinePage },
  { name: "parallel", title: "Parallel", Page: ParallelPage },
] as const;

// What the one-file form cannot filter.
const UNFILTERED: Record<string, string | undefined> = {
  overview: "the figures on top, what ran where, the waiting, the trust and the changes",
  function: "callers, callees and listings",
  parallel: "all of this page",
};

const POLL_MS = 1000;

function useInfo(source: Source): { info?: Info; error?: string } {
  const [state, setState] = useState<{ info?: Info; error?: string }>({});
  useLayoutEffect(() => {
    const take = (info: Info) => {
      setState((old) => (old.info?.generation === info.generation && !old.error ? old : { info }));
      if (info.is_running) setTimeout(poll, POLL_MS);
    };
    const fail = (error: Error) => setState((old) => ({ ...old, error: error.message }));
    const poll = () => {
      if (document.hidden) setTimeout(poll, POLL_MS);
      else
        source
          .ask("info", { refresh: "1" })
          .then(take, (error: Error) => (fail(error), setTimeout(poll, 5 * POLL_MS)));
    };
    whileBusy(source.ask("info", {})).then(take, fail);
  }, []);
  return state;
}

function useDark(place: Place): boolean {
  const query = useMemo(() => matchMedia("(prefers-color-scheme: dark)"), []);
  const [prefersDark, setPrefersDark] = useState(query.matches);
  useEffect(() => void (query.onchange = () => setPrefersDark(query.matches)), []);
  const isDark = place.theme ? place.theme === "dark" : prefersDark;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  return isDark;
}

function startSearch() {
  const field = () => document.querySelector<HTMLElement>("input[type=search]");
  if (!field()) go({ page: "tree", shape: "functions" });
  // The page is drawn in a microtask, which this follows.
  queueMicrotask(() => field()?.focus());
}

function Side({
  scene,
  page,
  isLabelled,
}: {
  scene: Scene;
  page: (typeof PAGES)[number];
  isLabelled: boolean;
}) {
  const [error, reset] = useErrorBoundary() as [Error | undefined, () => void];
  useEffect(() => (error ? reset() : undefined), [scene.place]);
  const unfiltered =
    scene.source.notes && SELECTION.some((name) => scene.place[name]) && UNFILTERED[page.name];
  return (
    <SceneContext.Provider value={scene}>
      <section class="side" aria-label={scene.run.experiment}>
        {isLabelled && (
          <h2 class="side-name">
            {printable(scene.run.experiment)}{" "}
            {scene.isBaseline && <span class="tag">baseline</span>}
          </h2>
        )}
        {!scene.run.is_imported && <Strip />}
        {unfiltered && (
          <WarningList
            warnings={[
              `this file has ${unfiltered} only for the whole run; 'sonde view' can filter it`,
            ]}
          />
        )}
        <div class={`page page-${page.name}`}>
          {error ? <Empty isError text={`this page failed: ${error.message}`} /> : <page.Page />}
        </div>
      </section>
    </SceneContext.Provider>
  );
}

function Viewer({ source, info, error }: { source: Source; info: Info; error?: string }) {
  const given = usePlace();
  // An import may have no CPU time.
  const usual = info.about.metrics.rows.find(({ total }) => total !== null)?.name ?? "cpu";
  const place = useMemo(
    () => (given.metric || usual === "cpu" ? given : { ...given, metric: usual }),
    [given, usual],
  );
  const isDark = useDark(place);
  const page = PAGES.find(({ name }) => name === place.page) ?? PAGES[0];
  const moduleOf = useMemo(() => moduleColours(info.about.modules.rows), [info]);
  const metric = place.metric ?? "cpu";
  const scenes = info.about.runs.rows.map((run, i) => ({
    source,
    info,
    place,
    run,
    isBaseline: i > 0,
    metric,
    isDark,
    moduleOf,
  }));
  const [first] = scenes as [Scene];
  const sides = place.side ? [...scenes].reverse() : [first];
  const toggleTheme = () => go({ theme: isDark ? "light" : "dark" });
  const toggleSides = () => scenes.length > 1 && go({ side: place.side ? "" : "1" });
  const name = scenes
    .map(({ run }) => printable(baseName(run.experiment.replace(/\/+$/, ""))))
    .join(" against ");
  document.title = `${page.title} · ${name} · Sonde`;
  useShortcuts({
    ...Object.fromEntries(PAGES.map((each, i) => [i + 1, () => go({ page: each.name })])),
    "/": startSearch,
    "?": () => openDialog("keys"),
    x: () => go(CLEARED),
    t: toggleTheme,
    s: toggleSides,
  });
  return (
    <SceneContext.Provider value={first}>
      <header>
        <h1 title={printable(first.run.command ?? "")}>
          <svg viewBox="0 0 20 20" aria-hidden="true">
            <rect x="1" y="2" width="18" height="4.4" rx="1.2" fill="#77aadd" />
            <rect x="1" y="7.8" width="12" height="4.4" rx="1.2" fill="#eedd88" />
            <rect x="1" y="13.6" width="7" height="4.4" rx="1.2" fill="#ee8866" />
          </svg>
          Sonde <span>{name}</span>
        </h1>
        <nav aria-label="Pages">
          {PAGES.map((each) => (
            <a
              href={linkTo({ page: each.name }, place)}
              aria-current={each === page ? "page" : undefined}
            >
              {each.title}
            </a>
          ))}
        </nav>
        <div class="tools">
          {info.is_running && (
            <span class="tag live" role="status" title={error && sentence(error)}>
              {error ? "not refreshing" : "unfinished · refreshing"}
            </span>
          )}
          {source.notes && (
            <button onClick={() => openDialog("notes")}>What this file holds</button>
          )}
          {scenes.length > 1 && (
            <button aria-pressed={sides.length > 1} onClick={toggleSides}>
              Side by side
            </button>
          )}
          <button onClick={toggleTheme}>{isDark ? "Light" : "Dark"}</button>
          <button onClick={() => openDialog("keys")}>Keys</button>
        </div>
      </header>
      <SelectionBar />
      <main>
        {sides.map((scene) => (
          <Side key={scene.isBaseline} scene={scene} page={page} isLabelled={sides.length > 1} />
        ))}
      </main>
      <Dialogs notes={source.notes} />
    </SceneContext.Provider>
  );
}

export function App({ source }: { source: Source }) {
  const { info, error } = useInfo(source);
  return info ? (
    <Viewer source={source} info={info} error={error} />
  ) : error ? (
    <Empty isError text={error} />
  ) : null;
}
