declare module 'jstat' {
  export const jStat: {
    readonly beta: { inv(probability: number, alpha: number, beta: number): number };
    readonly hypgeom: { cdf(found: number, population: number, ofTheKind: number, sampled: number): number };
    readonly normal: { cdf(value: number, mean: number, deviation: number): number };
    readonly binomial: { cdf(successes: number, trials: number, probability: number): number };
  };
}
