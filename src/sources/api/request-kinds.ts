import type { ApiRequest } from './client.ts';

export function isWrite({ method = 'GET' }: ApiRequest): boolean {
  return method !== 'GET';
}

/** Whether the API server passes it on to a kubelet, which may be slow or dead. */
export function goesToKubelet({ path }: ApiRequest): boolean {
  return /^\/api\/v1\/(nodes\/[^/]+\/proxy\b|namespaces\/[^/]+\/pods\/[^/]+\/log$)/.test(path);
}
