package guest

import (
	"regexp"
	"runtime"
	"strings"
	"time"
)

const (
	watchPeriod = 500 * time.Millisecond
	// stalledLooks is how many looks in a row must find the same goroutines blocked.
	stalledLooks = 3
	mostFrames   = 12
)

var bubbleMark = regexp.MustCompile(`synctest bubble \d+\b`)

// bubbleName is how stack traces mark the goroutines of the caller's bubble.
func bubbleName() string {
	header := make([]byte, 128)
	return string(bubbleMark.Find(header[:runtime.Stack(header, false)]))
}

// watch runs outside the bubble, and reports a guest whose clock can never move again.
func (b *bubble) watch(names <-chan string, over <-chan struct{}) {
	name := <-names
	ticker := time.NewTicker(watchPeriod)
	defer ticker.Stop()
	var steps uint64
	var last string
	for looks := 0; looks < stalledLooks; {
		select {
		case <-over:
			return
		case <-ticker.C:
		}
		var found string
		if now := b.steps.Load(); now != steps {
			steps = now
		} else if b.talk.TryLock() {
			found = diagnose(allStacks(), name)
			b.talk.Unlock()
		}
		if looks++; found == "" || found != last {
			looks = 0
		}
		last = found
	}
	b.talk.Lock()
	defer b.talk.Unlock()
	b.giveUp(last)
}

func allStacks() string {
	for size := 1 << 20; ; size *= 4 {
		buffer := make([]byte, size)
		if used := runtime.Stack(buffer, true); used < size {
			return string(buffer[:used])
		}
	}
}

// diagnose describes a goroutine that keeps the bubble from settling. It returns
// nothing while any is at work.
func diagnose(stacks, name string) (found string) {
	for stack := range strings.SplitSeq(stacks, "\n\n") {
		header, _, _ := strings.Cut(stack, "\n")
		_, state, _ := strings.Cut(header, "[")
		switch {
		case bubbleMark.FindString(header) != name, strings.Contains(state, "(durable)"):
		case strings.HasPrefix(state, "runn"), strings.HasPrefix(state, "GC "), strings.HasPrefix(state, "preempted"):
			return ""
		case found == "":
			lines := strings.Split(strings.TrimSpace(stack), "\n")
			found = "a goroutine waits for something outside virtual time. " + cure(state, stack) + "\n" +
				strings.Join(lines[:min(len(lines), 1+2*mostFrames)], "\n")
		}
	}
	return found
}

func cure(state, stack string) string {
	switch {
	case strings.Contains(stack, ").Accept("):
		return "It listens on a socket: turn metrics, probes and webhook servers off, or build it with `upsim build`."
	case strings.HasPrefix(state, "IO wait"), strings.HasPrefix(state, "syscall"):
		return "It waits for a connection, a file or another program: replace that in the wrapper."
	case strings.HasPrefix(state, "sync."):
		return "It waits for a lock that is held across a sleep, or for a global WaitGroup: build it with `upsim build`."
	}
	return "It waits on a channel or timer that was made before the guest started, such as wait.NeverStop: " +
		"assign that variable again inside the guest, or build it with `upsim build`."
}
