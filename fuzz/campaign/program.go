package campaign

import (
	"crypto/sha256"
	"fmt"
	"os"
	"sync"
)

// program is the executable that is running.
type program struct {
	file, hash string
	info       os.FileInfo
}

var thisProgram = sync.OnceValues(func() (*program, error) {
	// On Linux this stays the running program after a new build has taken its name.
	p := &program{file: "/proc/self/exe"}
	var err error
	if p.info, err = os.Stat(p.file); err != nil {
		if p.file, err = os.Executable(); err == nil {
			p.info, err = os.Stat(p.file)
		}
	}
	digest := sha256.New()
	if err == nil {
		err = hashFile(digest, p.file)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read this program, to tell it from other builds: %w", err)
	}
	p.hash = short(digest)
	return p, nil
})

// path is what to start for a worker of the same build.
func (p *program) path() (string, error) {
	now, err := os.Stat(p.file)
	if err == nil && !os.SameFile(now, p.info) {
		err = fmt.Errorf("%s was replaced while the campaign ran", p.file)
	}
	return p.file, err
}
