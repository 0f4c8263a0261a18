// Apart from the checks of answer settings, which `--help` must not load.
export const DEFAULT_REPAIRS = 1;
export const MAX_REPAIRS = 5;
