/** Files that only begin as their kind does, which is all that is read of them. */
export const png = (text) => Buffer.concat([Buffer.from('89504e47', 'hex'), Buffer.from(text)]);
export const PDF = Buffer.from('%PDF-1.4 one page');
export const WAV = Buffer.from('RIFF0000WAVEfmt ');

export const imageOf = (bytes) => ({
  type: 'image_url',
  image_url: { url: `data:image/png;base64,${bytes.toString('base64')}` },
});
