/** Where a job sends its answers. */
export type DeliverySpec = { readonly field?: string } & (
  | { readonly kind: 'topic'; readonly arn: string; readonly subject?: string; readonly forSlack?: boolean }
  | { readonly kind: 'parameter'; readonly name: string }
);
