// Package child starts a guest, as a program or a function, and exchanges messages
// with it. It is where a run meets real processes and the wall clock.
package child

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/scenarios/internal/guests/wire"
)

const (
	// patience is how long one step may take. The guest's own watchdog is quicker to
	// tell that it is blocked, so this is for one that computes for ever.
	patience = 45 * time.Second
	// lastRites is how long a guest has to end, once it should.
	lastRites = 5 * time.Second
	// mostOutput is the size at which a program's output file is emptied.
	mostOutput = 4 << 20
	mostFrames = 12
)

// Child is a guest that has been started.
type Child struct {
	// Patience is how long to wait for a report.
	Patience time.Duration

	orders, reports *os.File
	encoder         *gob.Encoder
	decoder         *gob.Decoder

	// command and output are a program's. read is how much of the output has been reported.
	command *exec.Cmd
	output  *os.File
	read    int64
	// returned is closed when a function has.
	returned chan struct{}
}

// connect also returns the guest's ends of the pipes.
func connect() (c *Child, orders, reports *os.File, err error) {
	c = &Child{Patience: patience}
	if orders, c.orders, err = os.Pipe(); err != nil {
		return nil, nil, nil, err
	}
	if c.reports, reports, err = os.Pipe(); err != nil {
		return nil, nil, nil, errors.Join(err, orders.Close(), c.orders.Close())
	}
	c.encoder, c.decoder = gob.NewEncoder(c.orders), gob.NewDecoder(c.reports)
	return c, orders, reports, nil
}

// StartFunc starts what guest.Func returned.
func StartFunc(serve func(io.ReadWriter)) (*Child, error) {
	c, orders, reports, err := connect()
	if err != nil {
		return nil, err
	}
	returned := make(chan struct{})
	c.returned = returned
	go func() {
		defer close(returned)
		defer orders.Close()
		defer reports.Close()
		serve(struct {
			io.Reader
			io.Writer
		}{orders, reports})
	}()
	return c, nil
}

// Exchange sends an order and returns the next report. If the guest dies or hangs, the report says so.
func (c *Child) Exchange(order wire.Order) (report wire.Report) {
	deadline := time.Now().Add(c.Patience)
	err := errors.Join(c.orders.SetDeadline(deadline), c.reports.SetDeadline(deadline), c.encoder.Encode(order))
	if err == nil {
		err = c.decoder.Decode(&report)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		report = c.hung()
	case err != nil:
		report = c.died()
	case report.Logged:
		report.Log = c.newOutput()
	}
	if report.Unfit != "" {
		c.returned = nil // It never will.
	}
	return report
}

func (c *Child) newOutput() []byte {
	// What cannot be read is missing from the trace, which is no reason to end the run.
	text, _ := io.ReadAll(io.NewSectionReader(c.output, c.read, 1<<62))
	if c.read += int64(len(text)); c.read > mostOutput && c.output.Truncate(0) == nil {
		c.read = 0
	}
	return text
}

var (
	runtimeWords = regexp.MustCompile(`(?m)^(?:panic|fatal error): (.*)`)
	busyStack    = regexp.MustCompile(fmt.Sprintf(`(?m)^goroutine \d+ .*\[(running|runnable|syscall).*(\n.+){1,%d}`, 2*mostFrames))
)

func (c *Child) died() wire.Report {
	if c.command == nil {
		return wire.Report{Unfit: "its Func ended without a word: make it with guest.Func"}
	}
	state := c.await()
	report := wire.Report{Ended: true, Log: c.newOutput()}
	switch words := runtimeWords.FindSubmatch(report.Log); {
	case words != nil && bytes.Contains(words[1], []byte("synctest")):
		report.Unfit = fmt.Sprintf("%s. A goroutine that started before the guest did uses one of its channels or timers: start that goroutine inside the guest", words[1])
	case words != nil:
		report.Panic = string(words[1])
	case !state.Success():
		report.Error = state.String()
		if text := strings.TrimSpace(string(report.Log)); text != "" {
			report.Error += ", after it logged: " + text[strings.LastIndexByte(text, '\n')+1:]
		}
	}
	return report
}

func (c *Child) hung() wire.Report {
	why := fmt.Sprintf("it did not come to rest in %s of real time. Look for a loop that never sleeps, or a call that blocks in the system", c.Patience)
	if c.command == nil {
		return wire.Report{Unfit: why}
	}
	dumpStacks(c.command.Process)
	c.await()
	stacks := busyStack.FindAllSubmatch(c.newOutput(), -1)
	// One that is only runnable is starved by the one that runs.
	starved := func(match [][]byte) int { return bytes.Count(match[1], []byte("runnable")) }
	slices.SortStableFunc(stacks, func(a, b [][]byte) int { return starved(a) - starved(b) })
	for _, match := range stacks {
		stack := match[0]
		if !bytes.Contains(stack, []byte("os/signal.")) {
			return wire.Report{Unfit: why + ".\n" + string(stack)}
		}
	}
	return wire.Report{Unfit: why}
}

// await waits for the program to end, and then ends what it started.
func (c *Child) await() *os.ProcessState {
	command := c.command
	c.command = nil
	defer time.AfterFunc(lastRites, func() { kill(command.Process) }).Stop()
	_ = command.Wait() // The state has all that the error could say.
	kill(command.Process)
	return command.ProcessState
}

// Kill ends the guest.
func (c *Child) Kill() {
	if c.command != nil {
		kill(c.command.Process)
		c.await()
	}
	c.orders.Close()
	c.reports.Close()
	if c.output != nil {
		c.output.Close()
	}
	if c.returned != nil {
		// Its next life must not share package variables with this one's last steps.
		select {
		case <-c.returned:
		case <-time.After(lastRites):
		}
	}
}
