// Package served opens a simulated cluster to other programs, through a real
// API server.
//
// The cluster is set up in memory, and then copied into the server's etcd. From
// there on, what our own components write is decided in memory and copied too.
// Other programs reach the server through a front (front.go), which has the
// kernel's thread send each of their writes (relay.go) and read from etcd what
// it changed (replica.go). All writes thus have one order, the same in both
// stores, and the invariants see every state that the server was ever in.
package served

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/memory"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live/internal/plane"
	"github.com/upsim/upsim/sim"
)

const (
	patience = 2 * time.Minute
	// lead lets what was asked for at the opening show in the objects before the program reads them.
	lead = time.Second
)

// Options are those of live.ServerOptions, which documents them.
type Options struct {
	Assets          string
	Speed           float64
	RealControllers bool
	Kubeconfig      string
	ServiceAccount  string
	Restartable     bool
	Program         func(ctx context.Context, kubeconfig, scratch string) error
}

// Server serves one cluster.
type Server struct {
	options Options
	clock   clock
	state   backend.State
	model   backend.Decider

	kernel  *sim.Kernel
	cluster *cluster.Cluster
	// actor makes the writes that no client asked for.
	actor *sim.Actor
	relay relay
	// lives hands the program the context of its next start. It may write while owner is alive.
	lives   chan context.Context
	owner   *sim.Actor
	endLife context.CancelCauseFunc

	// These are set while the cluster is open.
	plane    *plane.Plane
	replica  *replica
	front    *front
	resumers []func()

	// open ends when the cluster is shut. The goroutines in running then return.
	open    context.Context
	shut    context.CancelFunc
	running sync.WaitGroup
}

// New returns a server that has started nothing yet.
func New(options Options) *Server {
	s := &Server{options: options, clock: clock{speed: options.Speed, wake: make(chan struct{}, 1)}}
	s.open, s.shut = context.WithCancel(context.Background())
	s.lives, s.endLife = make(chan context.Context, 1), func(error) {}
	s.lives <- s.open
	return s
}

// Open implements [backend.Backend].
func (s *Server) Open(state backend.State) (_ backend.Decider, err error) {
	if s.model != nil {
		return nil, errors.New("a server takes only one cluster")
	}
	s.state = state
	s.model, err = memory.Backend{}.Open(state)
	return s, err
}

// Clock ties a kernel's options to the wall clock, for as long as the cluster is open.
func (s *Server) Clock(options sim.Options) sim.Options { return s.clock.govern(options) }

// Decide implements [backend.Decider].
func (s *Server) Decide(r *backend.Request) ([]kube.Change, error) {
	if call := s.relay.take(); call != nil {
		return s.send(call, r)
	}
	changes, err := s.model.Decide(r)
	if s.replica != nil && err == nil && !r.DryRun {
		err = s.explained(s.replica.write(changes))
	}
	return changes, err
}

// Expose starts the server, and soon after it the program.
func (s *Server) Expose(kernel *sim.Kernel, c *cluster.Cluster, ended func(failure error)) (err error) {
	if s.clock.start.IsZero() || s.model == nil {
		return errors.New("the kernel needs the server's clock, and the cluster needs the server as its back end")
	}
	s.kernel, s.cluster, s.actor = kernel, c, kernel.NewActor("api-server")
	s.owner = s.actor
	s.relay.start(kernel, c.View())
	if namespace, name, _ := strings.Cut(s.options.ServiceAccount, "/"); name != "" && kube.ServiceAccounts.Get(c.View(), namespace, name) == nil {
		return fmt.Errorf("the cluster has no ServiceAccount %s", s.options.ServiceAccount)
	}
	if s.options.RealControllers {
		if err := s.recodeRevisions(); err != nil {
			return err
		}
	}
	// Only JSON can be read back without the server's own code.
	if s.plane, err = plane.Start(s.options.Assets, "storage-media-type=application/json"); err != nil {
		return err
	}
	if err := s.replicate(); err != nil {
		return s.explained(err)
	}
	if s.front, err = s.openFront(); err != nil {
		return err
	}
	s.actor.After(lead, func() {
		s.clock.follow(kernel)
		s.run(ended)
	})
	return nil
}

// run has the program use the cluster, and then takes the cluster back into memory.
func (s *Server) run(ended func(error)) {
	var clients []string
	if s.options.RealControllers {
		var err error
		if clients, err = s.swapControllers(); err != nil {
			s.state.Fail(err)
			return
		}
	}
	if !s.owner.Alive() {
		s.endLife(errKilled)
	}
	front, scratch := s.front, s.plane.Folder()
	s.running.Go(func() {
		if err := front.awaitWatchers(s.open, clients); err != nil {
			s.fail(err)
			return
		}
		kubeconfig := cmp.Or(s.options.Kubeconfig, filepath.Join(scratch, "kubeconfig"))
		if err := front.writeKubeconfig(kubeconfig, cluster.OutsideActor); err != nil {
			s.post(s.actor, func() { s.state.Fail(err) })
			return
		}
		failure := s.runProgram(kubeconfig, scratch)
		_ = os.Remove(kubeconfig) // the user may have
		s.post(s.actor, func() {
			if err := errors.Join(s.explained(s.catchUp()), s.Close()); err != nil {
				s.state.Fail(err)
			}
			s.clock.leave(s.kernel)
			for _, resume := range s.resumers {
				resume()
			}
			ended(failure)
		})
	})
}

// post hands work to the kernel, which does it if the cluster is still open.
func (s *Server) post(actor *sim.Actor, work func()) {
	s.kernel.Post(actor, func() {
		if s.open.Err() == nil {
			work()
		}
	})
	s.clock.interrupt()
}

// fail ends the run from any goroutine.
func (s *Server) fail(err error) { s.post(s.actor, func() { s.state.Fail(s.explained(err)) }) }

// explained adds what the programs last said to a failure of theirs.
func (s *Server) explained(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%v\n%s", err, s.plane.LastWords()) //nolint:errorlint // It must not be taken for a refusal.
}

// Close ends the program and the server. The cluster goes on in memory.
func (s *Server) Close() (err error) {
	s.shut()
	if s.front != nil {
		s.front.close()
	}
	s.running.Wait()
	if s.plane != nil {
		err = s.plane.Stop()
	}
	s.plane, s.replica, s.front = nil, nil, nil
	return err
}
