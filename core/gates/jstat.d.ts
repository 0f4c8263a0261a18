declare module 'jstat' {
  export const jStat: {
    readonly beta: { inv(probability: number, alpha: number, beta: number): number };
    readonly binomial: { cdf(successes: number, trials: number, probability: number): number };
  };
}
