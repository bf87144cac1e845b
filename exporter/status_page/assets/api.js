/** The exporter is well, but has no answer to what was asked. */
export class Refusal extends Error {}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {Record<string, string>} query
 * @returns {Promise<Answers[Name]>}
 */
export async function ask(name, query = {}) {
  // The origin leaves out any user name and password in the page's address, which fetch refuses.
  const page = location.origin + location.pathname;
  const url = new URL(`api/v1/${name}?${new URLSearchParams(query)}`, page);
  const response = await fetch(url, { signal: AbortSignal.timeout(20_000) });
  if (response.status === 400 || response.status === 404) throw new Refusal(await response.text());
  if (!response.ok) throw new Error("no answer", { cause: response.status });
  return response.json();
}
