package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/live/internal/assets"
	"github.com/upsim/upsim/cluster/live/internal/served"
	"github.com/upsim/upsim/sim"
)

const highestSpeed = 1000

// ServerOptions configures a [Server]. Only Program is needed.
type ServerOptions struct {
	Options
	// Program uses the cluster, on a goroutine of its own. The cluster is open
	// until it returns, which it must once the context ends.
	Program func(context.Context, Access) error
	// Speed divides the simulation's own delays, such as a reboot or the start of
	// a pod. It is from 1, the default, to 1000. Dates stay those of the wall clock.
	Speed float64
	// RealControllers runs kube-scheduler, and kube-controller-manager's
	// controllers of workloads, budgets and endpoints, in place of ours.
	RealControllers bool
	// Kubeconfig is a file to create, and to remove at the end. The default is a temporary one.
	Kubeconfig string
	// ServiceAccount, as NAMESPACE/NAME, holds the program to that account's roles.
	ServiceAccount string
	// Restartable lets a restart fault end the Program's context, and call it again.
	Restartable bool
}

// Access is how a program reaches a served cluster.
type Access struct {
	// Kubeconfig is the path of a file with the credentials: an administrator's, or the ServiceAccount's.
	Kubeconfig string
	// Environment is this process's, changed so that clients find this cluster
	// and no other. Its PATH ends with the server's folder, which may have kubectl.
	Environment []string
}

// Server is a back end that other programs can reach through a real API server.
// It serves one cluster, listens on loopback only, and dials nothing. It is
// meant for the Serve function of package scenarios.
type Server struct{ inner *served.Server }

// NewServer finds the programs that a server needs. It starts none of them yet.
func NewServer(options ServerOptions) (*Server, error) {
	speed := cmp.Or(options.Speed, 1)
	if options.Program == nil {
		return nil, errors.New("a server needs a program to serve")
	}
	if !(speed >= 1 && speed <= highestSpeed) {
		return nil, fmt.Errorf("the speed must be from 1 to %d, not %v", highestSpeed, speed)
	}
	if namespace, name, _ := strings.Cut(options.ServiceAccount, "/"); options.ServiceAccount != "" && (namespace == "" || name == "") {
		return nil, fmt.Errorf("the ServiceAccount must be NAMESPACE/NAME, not %q", options.ServiceAccount)
	}
	if options.Kubeconfig != "" {
		if _, err := os.Lstat(options.Kubeconfig); err == nil {
			return nil, fmt.Errorf("%s exists: the kubeconfig must be a new file, so that none of yours is replaced", options.Kubeconfig)
		}
		var err error
		if options.Kubeconfig, err = filepath.Abs(options.Kubeconfig); err != nil {
			return nil, err
		}
	}
	folder, err := assets.Find(options.Assets, options.Progress)
	if err != nil {
		return nil, err
	}
	for _, program := range served.RealPrograms {
		if _, err := exec.LookPath(filepath.Join(folder, program)); err != nil && options.RealControllers {
			return nil, fmt.Errorf("the real controllers need %s in %s: conda-forge's kubernetes-server has it, which is what upsim installs with micromamba", program, folder)
		}
	}
	return &Server{served.New(served.Options{
		Assets: folder, Speed: speed, RealControllers: options.RealControllers, Kubeconfig: options.Kubeconfig,
		ServiceAccount: options.ServiceAccount, Restartable: options.Restartable,
		Program: func(ctx context.Context, kubeconfig, scratch string) error {
			return options.Program(ctx, Access{kubeconfig, environment(kubeconfig, scratch, folder)})
		},
	})}, nil
}

func environment(kubeconfig, scratch, programs string) []string {
	// Clients prefer a pod's own cluster, or Helm's settings, to a kubeconfig.
	kept := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return slices.ContainsFunc([]string{"KUBERNETES_", "HELM_KUBE", "KUBECONFIG=", "KUBECACHEDIR=", "PATH="}, func(prefix string) bool {
			return strings.HasPrefix(setting, prefix)
		})
	})
	path := strings.Join(append(filepath.SplitList(os.Getenv("PATH")), programs), string(filepath.ListSeparator))
	return append(kept, "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+filepath.Join(scratch, "cache"), "PATH="+path)
}

// Name is "serve".
func (*Server) Name() string { return "serve" }

// Open makes the server a [cluster.Backend].
func (s *Server) Open(state backend.State) (backend.Decider, error) { return s.inner.Open(state) }

// Clock returns the options for the cluster's kernel. It runs as fast as it
// can, except while the cluster is open.
func (s *Server) Clock(options sim.Options) sim.Options { return s.inner.Clock(options) }

// Expose starts the API server with the cluster's objects. The program starts a
// virtual second later. When it has returned, the API server is stopped and
// ended is called on the kernel, with the program's error. The cluster then
// goes on in memory, with our own controllers.
func (s *Server) Expose(kernel *sim.Kernel, c *cluster.Cluster, ended func(failure error)) error {
	return s.inner.Expose(kernel, c, ended)
}

// Outside reports whether another program now does the work of an actor.
func (s *Server) Outside(actor string) bool { return s.inner.Outside(actor) }

// Live lets the program run for as long as the actor does. It is called after
// Expose, and does nothing and returns false unless the program is Restartable.
func (s *Server) Live(actor *sim.Actor) bool { return s.inner.Live(actor) }
