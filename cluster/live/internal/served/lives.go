package served

import (
	"context"
	"errors"
	"time"

	"github.com/upsim/upsim/sim"
)

var errKilled = errors.New("a fault has killed the program")

// Live lets the program run for as long as the actor does, and reports whether it can be killed so.
func (s *Server) Live(actor *sim.Actor) bool {
	if !s.options.Restartable {
		return false
	}
	// An actor that is killed in its first instant never starts its task.
	s.endLife(errKilled)
	life, end := context.WithCancelCause(s.open)
	select {
	case <-s.lives: // that one ended before the program was started for it
	default:
	}
	s.lives <- life
	s.owner, s.endLife = actor, end
	actor.Go(func() {
		defer end(errKilled)
		for {
			s.kernel.Sleep(24 * time.Hour)
		}
	})
	return true
}

// runProgram runs it once for each life, until it ends by itself.
func (s *Server) runProgram(kubeconfig, scratch string) error {
	for {
		select {
		case <-s.open.Done():
			return nil
		case life := <-s.lives:
			if life.Err() != nil {
				continue
			}
			if failure := s.options.Program(life, kubeconfig, scratch); !errors.Is(context.Cause(life), errKilled) {
				return failure
			}
		}
	}
}
