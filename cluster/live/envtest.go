package live

import (
	"errors"
	"io"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/live/internal/assets"
	"github.com/upsim/upsim/cluster/live/internal/mirror"
	"github.com/upsim/upsim/cluster/live/internal/plane"
)

// Options says where a real server's programs come from. The zero value works.
type Options struct {
	// Assets is a folder that holds kube-apiserver and etcd. If it is empty, the
	// folder is KUBEBUILDER_ASSETS, else a copy in the user's cache, which is
	// installed with micromamba or setup-envtest when it is missing.
	Assets string
	// Progress, if set, is told when programs are being installed.
	Progress io.Writer
}

// Envtest returns the back end called envtest. Each cluster on it starts its own
// server, on loopback, and never reaches any other. The server's processes and
// files go when the cluster is closed or this process ends, however it ends.
// If the programs cannot be had, the error lists the ways to get them.
func Envtest(options Options) (cluster.Backend, error) {
	folder, err := assets.Find(options.Assets, options.Progress)
	if err != nil {
		return nil, err
	}
	return envtestBackend{folder}, nil
}

type envtestBackend struct{ assets string }

func (envtestBackend) Name() string { return "envtest" }

func (b envtestBackend) Open(state backend.State) (backend.Decider, error) {
	server, err := plane.Start(b.assets)
	if err != nil {
		return nil, err
	}
	decider, err := mirror.New(server, state)
	if err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	return decider, nil
}
