package applied

import (
	"cmp"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/upsim/upsim/cluster/dump"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/thread"
	"github.com/upsim/upsim/sim"
)

// latency is how long a write takes, so that controllers act between two of them.
var latency = sim.Range{Min: 2 * time.Millisecond, Max: 30 * time.Millisecond}

// Session is what a tool has of the cluster during one command. Its methods are
// for the tool's goroutines, and each runs on the kernel while they wait.
type Session struct {
	// Settings has no namespace unless one was given.
	Settings format.Updater
	// Installing is set for the first release, which only sets the cluster up.
	Installing bool
	// Retried is set if a person has cleared up after the same command, and runs it again.
	Retried bool
	// Dump is nil if the run has none.
	Dump *dump.Dump
	// View, Mapper and Kernel may be used only inside Do and Await.
	View   kube.View
	Mapper meta.RESTMapper
	Kernel *sim.Kernel

	updater   *Updater
	bundle    *input.Bundle
	transport http.RoundTripper
	thread    *thread.Thread
	changed   sim.Signal
	// waiting has what the tool waits for, or gave up waiting for.
	waiting []sim.Key
}

func newSession(u *Updater, actor *sim.Actor, c command) *Session {
	connection := u.Cluster.Connect(actor)
	return &Session{
		Settings: u.Input.Updater, Installing: c.install, Retried: c.retried, Dump: u.Input.Snapshot, View: u.view, Mapper: connection.Mapper, Kernel: u.Kernel,
		updater: u, bundle: c.bundle, transport: connection.Transport(), thread: thread.New(),
	}
}

func (s *Session) run() error {
	return s.thread.Run(func() error {
		if s.bundle == nil {
			return s.updater.tool.Rollback(s)
		}
		return s.updater.tool.Apply(s, s.bundle)
	})
}

// Do runs work on the kernel. It fails if the tool has been killed.
func (s *Session) Do(work func()) error { return s.thread.Do(work) }

// RoundTrip implements [http.RoundTripper].
func (s *Session) RoundTrip(request *http.Request) (*http.Response, error) {
	var response *http.Response
	var err error
	killed := s.Do(func() {
		if request.Method != http.MethodGet {
			s.Kernel.Sleep(latency.Draw(s.Kernel.Running().Rand()))
		}
		response, err = s.transport.RoundTrip(request)
	})
	return response, cmp.Or(killed, err)
}

// Await calls pending on the kernel, soon after each change, until the wait is over
// or has lasted for the timeout. Zero is no timeout. Pending returns the objects
// that are not as they should be, and whether waiting longer can help.
func (s *Session) Await(timeout time.Duration, pending func() (objects []sim.Key, over bool)) (timedOut bool, err error) {
	err = s.Do(func() {
		deadline := s.Kernel.Elapsed() + timeout
		for over := false; ; s.Kernel.Sleep(time.Second) {
			if s.waiting, over = pending(); over {
				return
			}
			left := deadline - s.Kernel.Elapsed()
			if timedOut = timeout > 0 && left <= 0; timedOut {
				return
			} else if timeout == 0 {
				left = sim.Forever
			} else {
				// A wait that ends by itself is no hang.
				left = min(left, time.Minute)
				s.updater.Progress.Expect(0)
			}
			cause := s.Kernel.Cause()
			s.changed.Wait(s.Kernel, left)
			s.Kernel.Because(cause)
		}
	})
	return timedOut, err
}

// Warn adds a warning to the result.
func (s *Session) Warn(kind, subject, message string) error {
	return s.Do(func() { s.updater.warnOnce(kind, subject, message) })
}
