/** The plural and the scope are stated, since neither follows from the kind. */
export interface ResourceType {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}
