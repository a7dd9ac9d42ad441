// Package plane runs a private kube-apiserver and etcd. They listen on loopback,
// dial nothing, and do not outlive this process.
package plane

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/upsim/upsim/cluster/live/internal/etcd"
)

// ServiceRange holds the addresses that the server allocates.
const ServiceRange = "10.96.0.0/16"

const patience = 2 * time.Minute

// pluginsOff would dial out, act on the wall clock, or enforce what the
// simulation does not model.
var pluginsOff = []string{
	"MutatingAdmissionWebhook", "ValidatingAdmissionWebhook", "MutatingAdmissionPolicy", "TaintNodesByCondition",
}

// Plane is a running server.
type Plane struct {
	// Config is an administrator's, with no rate limit and no proxy.
	Config *rest.Config
	// Etcd is the server's storage.
	Etcd etcd.Client

	control envtest.ControlPlane
	keeper  *keeper
}

// Start starts a server from the programs in a folder. Each flag is name=value, for kube-apiserver.
func Start(assets string, flags ...string) (p *Plane, err error) {
	// Ports are picked before they are bound, so another process can get there first.
	for range 3 {
		p = &Plane{}
		if p.keeper, err = newKeeper(); err != nil {
			return nil, err
		}
		if err = p.start(assets, flags); err == nil {
			return p, nil
		}
		err = errors.Join(fmt.Errorf("start the programs in %s: %w\n%s", assets, err, p.LastWords()), p.Stop())
	}
	return nil, err
}

// start uses envtest's ControlPlane and not its Environment, which is what an
// environment variable can point at an existing cluster.
func (p *Plane) start(assets string, flags []string) error {
	storage := &envtest.Etcd{StartTimeout: patience}
	server := &envtest.APIServer{StartTimeout: patience}
	log, err := p.openLog()
	if err != nil {
		return err
	}
	defer log.Close()
	storage.Out, storage.Err, server.Out, server.Err = log, log, log, log

	var egress string
	var failures [5]error
	storage.DataDir, failures[0] = os.MkdirTemp(p.keeper.folder, "etcd-")
	server.CertDir, failures[1] = os.MkdirTemp(p.keeper.folder, "certificates-")
	storage.Path, failures[2] = p.keeper.launcher(filepath.Join(assets, "etcd"))
	server.Path, failures[3] = p.keeper.launcher(filepath.Join(assets, "kube-apiserver"))
	egress, failures[4] = p.deadEnd()
	if err := errors.Join(failures[:]...); err != nil {
		return err
	}
	server.Configure().
		Set("disable-admission-plugins", strings.Join(pluginsOff, ",")).
		Set("service-cluster-ip-range", ServiceRange).
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("enable-priority-and-fairness", "false").
		Set("egress-selector-config-file", egress).
		Set("watch-cache", "false")
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		server.Configure().Set(name, value)
	}
	if p.Etcd, err = p.lock(storage, server); err != nil {
		return err
	}
	p.control = envtest.ControlPlane{Etcd: storage, APIServer: server}
	if err := p.control.Start(); err != nil {
		return err
	}
	admin, err := p.control.AddUser(envtest.User{Name: "upsim", Groups: []string{"system:masters"}}, &rest.Config{
		QPS: -1, WarningHandler: rest.NoWarnings{}, DisableCompression: true,
		Proxy: func(*http.Request) (*url.URL, error) { return nil, nil },
	})
	if err != nil {
		return err
	}
	p.Config = admin.Config()
	return nil
}

func (p *Plane) logFile() string { return filepath.Join(p.keeper.folder, "log") }

// LastWords is the end of the programs' output, which says why one stopped.
func (p *Plane) LastWords() string {
	log, _ := os.ReadFile(p.logFile())
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-5):], "\n")
}

// Stop ends the processes and removes their files.
func (p *Plane) Stop() error {
	err := p.keeper.release()
	// They have been killed, so this only waits for them, and may find them gone.
	_ = p.control.Stop()
	if p.Etcd.HTTP != nil {
		p.Etcd.HTTP.CloseIdleConnections()
	}
	return err
}
