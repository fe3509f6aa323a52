package service_test

import (
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/server"
)

func TestARuleTransformsNames(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		outline(t, admin, "In|>07_03_2024_board_minutes|>March 9th, 2024 HR: notes?")
		unchanged(t, admin, func() {
			for to, says := range map[string]string{"/Out/{n:02}": "{n|pad(2)}", "/Out/{n|date}": "DMY"} {
				failure := refused(t, fault.InvalidPayload, admin.Apply, plan(ruleStep("move", "/In/{n}", to)))
				contains(t, failure.Message, says)
			}
		})
		must(t, admin.Apply,
			plan(ruleStep("move", "/In/{n}", `/Out/{n|year}/{n|date("DMY")|replace("_"," ")|title|safe}`)))
		found := must(t, admin.Read, `{"keys": {"values": ["#2", "#3"]}, "fields": ["path"]}`).GetFolders()
		equal(t, "the first path", found[0].GetPath(), "/Out/2024/2024-03-07 Board Minutes")
		equal(t, "the second path", found[1].GetPath(), "/Out/2024/2024-03-09 HR - Notes")
	})
}
