/** Whether one `resourceVersion` precedes another of the same resource. They outgrow a double, so compare digits. */
export function isOlderVersion(version: string, than: string): boolean {
  if (!/^\d+$/.test(version) || !/^\d+$/.test(than)) return false;
  return version.length === than.length ? version < than : version.length < than.length;
}
