/** Something that the answer had to do without. */
export interface NotSeen {
  what: string;
  message: string;
  /** The objects whose changes could not be seen, by `keyOf`. */
  objects?: string[];
}
