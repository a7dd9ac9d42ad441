// Command probe is the guest of upsim's own tests. Its first argument picks what it does.
package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"time"

	"github.com/upsim/upsim/sim/guest"
)

const configMaps = "/api/v1/namespaces/default/configmaps"

// neverStop is made outside the bubble, like wait.NeverStop.
var neverStop = make(chan struct{})

// lives shows whether a restart resets package variables.
var lives int

func main() {
	guest.Main(func(ctx context.Context, _ http.RoundTripper) error {
		lives++
		return map[string]func(context.Context) error{
			"clock": clock, "mirror": mirror, "race": race, "renew": renew, "pod": pod, "reboot": reboot, "reach": reach, "hazards": hazards,
			"fail":     func(context.Context) error { time.Sleep(5 * time.Minute); return errors.New("out of luck") },
			"panic":    func(context.Context) error { go func() { panic("out of bounds") }(); select {} },
			"exit":     func(context.Context) error { fmt.Println("out of here"); os.Exit(3); return nil },
			"block":    func(context.Context) error { <-neverStop; return nil },
			"resync":   resync,
			"annotate": annotate,
			"spin":     spin,
			"job":      func(context.Context) error { time.Sleep(10 * time.Minute); return create("job-done") },
			"parent":   parent,
		}[os.Args[1]](ctx)
	})
}

func send(method, path, body string) (*http.Response, error) {
	request, err := http.NewRequest(method, guest.Host+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if request.Header.Set("Content-Type", "application/json"); method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := http.DefaultClient.Do(request)
	if err == nil && response.StatusCode >= 300 {
		err = fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return response, err
}

func create(name string) error {
	_, err := send(http.MethodPost, configMaps, fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": %q}}`, name))
	return err
}

// clock logs the date, and writes ten minutes later.
func clock(context.Context) error {
	time.Sleep(90 * time.Second)
	fmt.Println("life", lives, "at", time.Now().Format(time.RFC3339))
	time.Sleep(10 * time.Minute)
	return create("late")
}

// mirror makes a ConfigMap for each Secret.
func mirror(context.Context) error {
	fmt.Println("life", lives)
	for ; ; time.Sleep(time.Second) {
		response, err := send(http.MethodGet, "/api/v1/namespaces/default/secrets?watch=true", "")
		if err != nil {
			continue
		}
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			var event struct {
				Object struct{ Metadata struct{ Name string } }
			}
			if err := json.Unmarshal(lines.Bytes(), &event); err != nil {
				return err
			}
			fmt.Println("copied", event.Object.Metadata.Name, create(event.Object.Metadata.Name))
		}
	}
}

// race writes in an order that depends on every choice that the runtime makes.
func race(context.Context) error {
	workers := map[int]bool{}
	for worker := range 20 {
		workers[worker] = true
	}
	var lock sync.Mutex
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for range 5 {
				way := "a"
				select {
				case <-time.After(time.Second):
				case <-time.After(time.Second):
					way = "b"
				}
				fmt.Println(len(strings.Repeat("garbage", 1<<19)))
				lock.Lock()
				fmt.Println(create(fmt.Sprintf("%s-%d-%s", way, worker, strings.ToLower(rand.Text()))))
				lock.Unlock()
			}
		})
	}
	group.Wait()
	return nil
}

// resync writes the same again and again, at the interval that it is given.
func resync(context.Context) error {
	interval, err := time.ParseDuration(os.Args[2])
	for ; err == nil; time.Sleep(interval) {
		_ = create("same") // After the first time it exists.
		_, err = send(http.MethodPatch, "/api/v1/namespaces/default", `{}`)
	}
	return err
}

// annotate keeps writing the time to the annotation that it is given.
func annotate(context.Context) error {
	err := create("lock")
	for ; err == nil; time.Sleep(time.Minute) {
		_, err = send(http.MethodPatch, configMaps+"/lock", fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, os.Args[2], time.Now()))
	}
	return err
}

// renew ends as a leader does that cannot renew its lease.
func renew(context.Context) error {
	for ; ; time.Sleep(10 * time.Second) {
		if _, err := send(http.MethodGet, configMaps, ""); err != nil {
			return errors.New("leader election lost")
		}
	}
}

func pod(ctx context.Context) error {
	own := guest.PodOf(ctx)
	fmt.Printf("on %s with %q and %q: %v\n", own.Node, os.Args[2:], os.Getenv("WHERE"), create("by-"+own.Name))
	<-ctx.Done()
	fmt.Println("told to stop")
	return ctx.Err()
}

// reboot reboots its node, once.
func reboot(ctx context.Context) error {
	node := guest.PodOf(ctx).Node
	if create("rebooted-"+node) == nil {
		if _, err := send(http.MethodPatch, "/api/v1/nodes/"+node, `{"metadata": {"annotations": {"upsim/reboot": "now"}}}`); err != nil {
			return err
		}
	}
	for ; ; time.Sleep(time.Minute) {
		fmt.Println("up")
	}
}

// reach tries the address of a test's own server, and shows the kubeconfig.
func reach(context.Context) error {
	_, err := http.Get(os.Args[2])
	fmt.Println(err)
	config, err := os.ReadFile(os.Getenv("KUBECONFIG"))
	fmt.Println(string(config))
	return err
}

// hazards does what only the exact mode can bear.
func hazards(ctx context.Context) error {
	go func() { <-neverStop }()
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { fmt.Println(http.Serve(listener, nil)) }()
	var lock sync.Mutex
	for range 2 {
		go func() {
			lock.Lock()
			defer lock.Unlock()
			time.Sleep(time.Minute)
		}()
	}
	slept := make(chan struct{})
	time.AfterFunc(time.Second, func() { close(slept) })
	for waiting := true; waiting; {
		select {
		case <-slept:
			waiting = false
		default: //nolint:staticcheck // The busy loop is the hazard.
		}
	}
	fmt.Println(exec.Command("true").Run())
	return clock(ctx)
}

func spin(context.Context) error {
	for start := time.Now(); time.Since(start) < time.Second; {
		_, _ = io.Discard.Write(nil)
	}
	return nil
}

// parent starts a program, and logs both process IDs.
func parent(context.Context) error {
	sleeper := exec.Command("sleep", "600")
	if err := sleeper.Start(); err != nil {
		return err
	}
	fmt.Println(os.Getpid(), sleeper.Process.Pid)
	select {}
}
