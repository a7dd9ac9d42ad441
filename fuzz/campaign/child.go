package campaign

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"time"
)

// limits are the watchdog's, for each simulation.
type limits struct {
	time   time.Duration
	memory uint64
}

// child is a worker in a process of its own, which it starts again as needed.
type child struct {
	program *program
	args    []string
	recipe  recipe
	limits  limits
	// memory is what the process had taken when it last answered.
	memory uint64
	// unanswered counts the jobs that the process has been sent and still owes.
	unanswered int

	command  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
	stderr   *head
}

// answerFirst answers the first of the jobs. The process goes on with the others, so
// they must be asked for next. A job is blamed only if a fresh process dies of it
// too: the first may have been killed from outside, or have slept with its machine.
func (c *child) answerFirst(ctx context.Context, jobs []job) answer {
	var death string
	for range 2 {
		r := request{Jobs: jobs, MemoryLimit: c.limits.memory}
		if c.command == nil {
			if err := c.start(ctx); err != nil {
				return answer{Fatal: "cannot start a worker: " + err.Error()}
			}
			r.Recipe = &c.recipe
		}
		var a answer
		if a, death = c.ask(r); death == "" {
			return a
		}
	}
	if jobs[0].Kind == trialJob {
		return answer{Fatal: "before anything was varied, " + death}
	}
	return answer{Failure: crashed(death)}
}

func (c *child) start(ctx context.Context) error {
	path, err := c.program.path()
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, path, c.args...)
	command.Args[0] = os.Args[0]
	command.Env = append(os.Environ(), "GOMAXPROCS=1")
	command.SysProcAttr = ownProcessGroup()
	c.stderr = &head{}
	command.Stderr, command.WaitDelay = c.stderr, time.Second
	if c.requests, err = command.StdinPipe(); err != nil {
		return err
	}
	replies, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	c.command, c.replies = command, json.NewDecoder(replies)
	return nil
}

// ask returns the next answer, or else says how the process died.
func (c *child) ask(r request) (a answer, death string) {
	process, patience := c.command.Process, c.limits.time
	if r.Recipe != nil {
		// The time that a process takes to start is not the run's.
		patience += defaultLimits.time
	}
	watchdog := time.AfterFunc(patience, func() { _ = process.Kill() })
	var err error
	if c.unanswered == 0 {
		c.unanswered, err = len(r.Jobs), json.NewEncoder(c.requests).Encode(r)
	}
	for err == nil {
		var line reply
		if err = c.replies.Decode(&line); err != nil || !watchdog.Stop() {
			break
		}
		if line.Answer != nil {
			c.memory = line.Memory
			c.unanswered--
			return *line.Answer, ""
		}
		watchdog.Reset(c.limits.time)
	}
	overdue := !watchdog.Stop()
	if errors.Is(err, io.EOF) {
		// It is on its way out. Killing it now could hide its exit status.
		defer time.AfterFunc(time.Second, func() { _ = process.Kill() }).Stop()
	} else {
		_ = process.Kill()
	}
	state := c.wait()
	switch {
	case overdue:
		return a, "the run spun or hung, and was stopped at its time limit"
	case state.ExitCode() == exitMemory:
		return a, "the run ate more memory than its limit, and was stopped"
	}
	if words := lastWords.Find(c.stderr.kept); words != nil {
		return a, fmt.Sprintf("the process died: %s", words)
	}
	return a, fmt.Sprintf("the process died: %s", state)
}

// lastWords finds the runtime's account of a crash, or the worker's own.
var lastWords = regexp.MustCompile(`(?m)^(panic|fatal error|upsim): .*`)

func (c *child) wait() *os.ProcessState {
	command := c.command
	c.command, c.unanswered = nil, 0
	// The state has all that the error could say.
	_ = command.Wait()
	return command.ProcessState
}

func (c *child) close() {
	if c.command != nil {
		_ = c.command.Process.Kill()
		c.wait()
	}
}

// head keeps the start of what is written to it.
type head struct{ kept []byte }

func (h *head) Write(data []byte) (int, error) {
	const most = 64 << 10
	h.kept = append(h.kept, data[:min(len(data), most-len(h.kept))]...)
	return len(data), nil
}
