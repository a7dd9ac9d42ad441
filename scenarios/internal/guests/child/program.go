package child

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/upsim/upsim/internal/exact"
	"github.com/upsim/upsim/scenarios/internal/guests/wire"
)

const guestModule = "github.com/upsim/upsim/sim/guest"

// Program is an executable that was built to be a guest.
type Program struct {
	path string
	// Exact says that `upsim build` made it.
	Exact bool
}

// Inspect refuses a file that is no guest, which would act on the real machine if it were started.
func Inspect(file string) (Program, error) {
	path, err := filepath.Abs(file)
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return Program{}, err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return Program{}, fmt.Errorf("%s is not a Go program: build one with `upsim build`", file)
	}
	if !slices.ContainsFunc(append(info.Deps, &info.Main), func(module *debug.Module) bool { return module.Path == guestModule }) {
		return Program{}, fmt.Errorf("%s does not call guest.Main of %s", file, guestModule)
	}
	return Program{path: path, Exact: slices.ContainsFunc(info.Settings, func(setting debug.BuildSetting) bool {
		return setting.Key == "-tags" && slices.Contains(strings.Split(setting.Value, ","), exact.Tag)
	})}, nil
}

// kubeconfig leads client-go to http.DefaultTransport, which guest.Main replaces.
const kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "upsim",
"clusters": [{"name": "upsim", "cluster": {"server": "http://upsim.invalid"}}],
"contexts": [{"name": "upsim", "context": {"cluster": "upsim", "namespace": %q}}]}`

// Start starts the program. Its package initializers see the given date.
func (p Program) Start(arguments []string, namespace string, date time.Time) (*Child, error) {
	config, err := nameless(fmt.Sprintf(kubeconfig, namespace))
	if err != nil {
		return nil, err
	}
	defer config.Close()
	output, err := nameless("")
	if err != nil {
		return nil, err
	}
	c, orders, reports, err := connect()
	if err != nil {
		output.Close()
		return nil, err
	}
	defer orders.Close()
	defer reports.Close()

	command := exec.Command(p.path, arguments...)
	command.Env, command.SysProcAttr = p.environment(date), attributes(p.Exact)
	command.Stdout, command.Stderr, command.ExtraFiles = output, output, []*os.File{orders, reports, config}
	c.output = output
	if err := command.Start(); err != nil {
		c.Kill()
		return nil, err
	}
	c.command = command
	return c, nil
}

// environment is ours, without what could lead to a real cluster.
func (p Program) environment(date time.Time) []string {
	collection := "GOGC=400"
	if p.Exact {
		collection = "GOGC=off"
	}
	return append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "KUBERNETES_") }),
		wire.Variable+"="+strconv.FormatInt(date.UnixNano(), 10), "KUBECONFIG=/dev/fd/5", "HOME=/nonexistent", "TZ=UTC",
		"GOMAXPROCS=1", collection, "GOMEMLIMIT=off", "GODEBUG=randseednop=0,asynctimerchan=0", "GOTRACEBACK=single")
}

// nameless returns a file that is gone once it is closed, however upsim ends. Writes go to its end.
func nameless(content string) (*os.File, error) {
	temporary, err := os.CreateTemp("", "upsim-guest-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(temporary.Name())
	defer temporary.Close()
	if _, err := temporary.WriteString(content); err != nil {
		return nil, err
	}
	return os.OpenFile(temporary.Name(), os.O_RDWR|os.O_APPEND, 0)
}
