package store_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// BenchmarkCitus reports the median time of a call on whole tables and on distributed ones. The two take turns,
// so that other work on the machine slows both alike.
func BenchmarkCitus(b *testing.B) {
	citus, err := testdb.NewCitus()
	if err != nil {
		b.Skip(err)
	}
	b.Cleanup(citus.Remove)
	const folders = 1000
	create := &pb.CreateRequest{}
	for i := range folders {
		create.Folders = append(create.Folders, &pb.NewFolder{Id: id(i), Name: fmt.Sprint("folder ", i)})
	}
	clients := map[string]*testserver.Client{}
	for name, config := range map[string]server.Config{
		"whole":       {Database: citus.Coordinator.URL},
		"distributed": {Database: citus.Database(b), Distribute: true},
	} {
		clients[name] = testserver.Start(b, config).Admin(b, "a")
		if _, err := clients[name].Create(b.Context(), create); err != nil {
			b.Fatal(err)
		}
	}

	key := func(i int) *pb.Keys { return &pb.Keys{Values: []string{id(i % folders)}} }
	for name, call := range map[string]func(c *testserver.Client, i int) (any, error){
		"read": func(c *testserver.Client, i int) (any, error) {
			return c.Read(b.Context(), &pb.ReadRequest{Keys: key(i)})
		},
		"rename": func(c *testserver.Client, i int) (any, error) {
			return c.Update(b.Context(), &pb.UpdateRequest{Keys: key(i), Patch: &pb.Patch{Name: new(fmt.Sprint(i))}})
		},
		"create": func(c *testserver.Client, i int) (any, error) {
			return c.Create(b.Context(), &pb.CreateRequest{Folders: []*pb.NewFolder{{Name: fmt.Sprint("new ", i)}}})
		},
	} {
		b.Run(name, func(b *testing.B) {
			times := map[string][]time.Duration{}
			for i := 0; b.Loop(); i++ {
				for tables, c := range clients {
					start := time.Now()
					if _, err := call(c, i); err != nil {
						b.Fatal(err)
					}
					times[tables] = append(times[tables], time.Since(start))
				}
			}
			for tables, taken := range times {
				slices.Sort(taken)
				b.ReportMetric(taken[len(taken)/2].Seconds()*1000, tables+"-ms")
			}
		})
	}
}
