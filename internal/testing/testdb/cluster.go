package testdb

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Cluster is a throw-away PostgreSQL on loopback, run from installed binaries.
type Cluster struct {
	// URL names its postgres database.
	URL      string
	Port     int
	bin, dir string
	options  string
}

// NewCluster makes and starts a cluster with settings such as "fsync=off".
func NewCluster(settings ...string) (*Cluster, error) { return NewClusterIn("", settings...) }

// NewClusterIn is NewCluster with its files below a given directory.
func NewClusterIn(parent string, settings ...string) (*Cluster, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // Debian keeps it off PATH
	if initdb, err := exec.LookPath("initdb"); err == nil {
		found = append(found, initdb)
	}
	if len(found) == 0 {
		return nil, errors.New("initdb is not installed")
	}
	initdb, err := filepath.EvalSymlinks(found[len(found)-1]) // the other programs lie beside the real one
	if err != nil {
		return nil, err
	}
	return initCluster(filepath.Dir(initdb), parent, settings)
}

// initCluster makes and starts an empty cluster with the programs in the directory bin.
func initCluster(bin, parent string, settings []string) (*Cluster, error) {
	return startCluster(bin, parent, settings, func(c *Cluster) error {
		return c.run("initdb", "--no-sync", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale", "C.UTF-8")
	})
}

// NewStandby makes and starts a read-only copy of the cluster, which follows it by streaming replication.
func (c *Cluster) NewStandby(settings ...string) (*Cluster, error) {
	return startCluster(c.bin, "", settings, func(standby *Cluster) error {
		return standby.run("pg_basebackup", "--dbname", c.URL,
			"--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	})
}

// startCluster gives a cluster a port and a directory, has fill put its data there, and starts it.
func startCluster(bin, parent string, settings []string, fill func(*Cluster) error) (*Cluster, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Port: port, bin: bin}
	c.URL = fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", port)
	if c.dir, err = os.MkdirTemp(parent, "folderd-pg"); err != nil {
		return nil, err
	}
	address := fmt.Sprintf("-p %d -h 127.0.0.1 -k %s", port, c.dir)
	c.options = strings.Join(append([]string{address}, settings...), " -c ")
	if os.Geteuid() == 0 {
		err = exec.Command("chown", "postgres", c.dir).Run()
	}
	if err == nil {
		err = fill(c)
	}
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		c.Remove()
		return nil, err
	}
	return c, nil
}

func freePort() (int, error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer socket.Close()
	return socket.Addr().(*net.TCPAddr).Port, nil
}

// Promote turns a standby into a primary, and waits until it takes writes.
func (c *Cluster) Promote() error { return c.run("pg_ctl", "promote", "-w") }

// Start starts the cluster and waits until it answers.
func (c *Cluster) Start() error {
	return c.run("pg_ctl", "start", "-w", "-l", filepath.Join(c.dir, "log"), "-o", c.options)
}

// Crash stops the cluster at once, with no checkpoint.
func (c *Cluster) Crash() error { return c.run("pg_ctl", "stop", "-w", "-m", "immediate") }

// Remove stops the cluster and deletes its files.
func (c *Cluster) Remove() {
	_ = c.Crash() // it may be down already
	_ = os.RemoveAll(c.dir)
}

// Program returns the path of one of PostgreSQL's programs, in the cluster's version.
func (c *Cluster) Program(name string) string { return filepath.Join(c.bin, name) }

func (c *Cluster) run(program string, args ...string) error {
	args = append([]string{c.Program(program), "-D", filepath.Join(c.dir, "data")}, args...)
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		args = append([]string{"runuser", "-u", "postgres", "--"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = c.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}
