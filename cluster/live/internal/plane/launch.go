package plane

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
)

// Folder is private to the user, and goes with the server.
func (p *Plane) Folder() string { return p.keeper.folder }

// Launch starts one more program that ends with the server. Ended is called on
// another goroutine when it has, for whatever reason.
func (p *Plane) Launch(program string, arguments []string, ended func(why error)) error {
	launcher, err := p.keeper.launcher(program)
	if err != nil {
		return err
	}
	log, err := p.openLog()
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(launcher, arguments...)
	command.Stdout, command.Stderr = log, log
	// Ctrl-C is for this process, which still needs the program while it winds up.
	detach(command)
	if err := command.Start(); err != nil {
		return err
	}
	go func() { ended(cmp.Or(command.Wait(), errors.New("exit status 0"))) }()
	return nil
}

func (p *Plane) openLog() (*os.File, error) {
	return os.OpenFile(p.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
