/** Never rounds to none or to all, as that would hide the one row that failed. */
export function percent(part: number, all: number): string {
  const share = all > 0 ? (part / all) * 100 : 0;
  if (share > 0 && share < 0.1) return '<0.1%';
  if (share > 99.9 && share < 100) return '>99.9%';
  return `${Number(share.toFixed(1))}%`;
}
