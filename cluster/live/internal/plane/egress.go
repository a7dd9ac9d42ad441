package plane

import (
	"fmt"
	"os"
	"path/filepath"
)

// egressTemplate has the server reach nodes, pods, webhooks and aggregated APIs
// through a proxy. Only etcd is left out.
const egressTemplate = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}
- name: controlplane
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}
`

// deadEnd returns a configuration whose proxy does not exist, so that no object can make the server dial.
func (p *Plane) deadEnd() (string, error) {
	path := filepath.Join(p.Folder(), "egress.yaml")
	return path, os.WriteFile(path, fmt.Appendf(nil, egressTemplate, filepath.Join(p.Folder(), "upsim-dials-nothing")), 0o600)
}
