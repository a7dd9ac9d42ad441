// Package hooks reads how long a container's lifecycle hook or command sleeps.
package hooks

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Longest stands for a sleep without end.
const Longest = 365 * 24 * time.Hour

var (
	sleepCall = regexp.MustCompile(`(?:^|[\s;&|(/])sleep\s+['"]?(inf\b|infinity\b|\d+(?:\.\d+)?)([smhd]?)`)
	// branching is shell in which a sleep may run any number of times.
	branching = regexp.MustCompile(`(?:^|[\s;&|(])(?:while|until|for|if|case)\s|\|\|`)
	units     = map[string]time.Duration{"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
)

// PreStop returns a container's preStop hook, or nil.
func PreStop(container *corev1.Container) *corev1.LifecycleHandler {
	if container.Lifecycle == nil {
		return nil
	}
	return container.Lifecycle.PreStop
}

// Sleep returns how long a hook sleeps. If known is false, the hook does
// something whose length its text does not show.
func Sleep(hook *corev1.LifecycleHandler) (sleep time.Duration, known bool) {
	switch {
	case hook == nil:
		return 0, true
	case hook.Sleep != nil:
		return bounded(float64(hook.Sleep.Seconds), time.Second), true
	case hook.Exec != nil:
		return CommandSleep(hook.Exec.Command)
	}
	return 0, false
}

// CommandSleep is [Sleep] for a command line.
func CommandSleep(words []string) (sleep time.Duration, known bool) {
	command := strings.Join(words, " ")
	if !strings.Contains(command, "sleep") || branching.MatchString(command) {
		return 0, false
	}
	for _, call := range sleepCall.FindAllStringSubmatch(command, -1) {
		// A number that is out of range comes back as infinity.
		count, _ := strconv.ParseFloat(call[1], 64)
		sleep, known = min(sleep+bounded(count, units[call[2]]), Longest), true
	}
	return sleep, known
}

func bounded(count float64, unit time.Duration) time.Duration {
	return time.Duration(math.Min(math.Max(count, 0)*float64(unit), float64(Longest)))
}
