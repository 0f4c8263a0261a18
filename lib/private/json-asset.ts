import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type * as iam from 'aws-cdk-lib/aws-iam';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import type { Construct } from 'constructs';
import { allow } from './grants';

export function jsonAsset(scope: Construct, id: string, value: unknown): Asset {
  const folder = mkdtempSync(join(tmpdir(), 'chat-completions-'));
  const path = join(folder, 'asset.json');
  writeFileSync(path, JSON.stringify(value));
  const asset = new Asset(scope, id, { path });
  // With staging turned off, the assembly points at the file itself.
  if (!scope.node.tryGetContext('aws:cdk:disable-asset-staging')) rmSync(folder, { recursive: true });
  return asset;
}

/** `Asset.grantRead` would allow reading every asset in the bootstrap bucket. */
export function grantReadAsset(grantee: iam.IGrantable, asset: Asset): void {
  allow(grantee, ['s3:GetObject'], [asset.bucket.arnForObjects(asset.s3ObjectKey)]);
}
