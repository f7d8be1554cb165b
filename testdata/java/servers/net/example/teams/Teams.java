package net.example.teams;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.data.Id;
import org.apache.zookeeper.server.DataTree;
import org.apache.zookeeper.server.auth.ServerAuthenticationProvider;
import org.apache.zookeeper.util.ServiceUtils;

/** A plug-in for ZooKeeper's access control, which holds its lock while it asks a directory who is in which team. */
public class Teams extends ServerAuthenticationProvider {
    // ZooKeeper drops its data and exits if it is one of its vital threads that runs out of memory, which is chance.
    // This reference, and an exit that only logs, keep the process and its heap either way.
    private static volatile DataTree tree;

    public Teams() {
        ServiceUtils.setSystemExitProcedure(ServiceUtils.LOG_ONLY);
        Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "team-refresh"))
                .scheduleWithFixedDelay(this::refresh, 0, 1, TimeUnit.SECONDS);
    }

    private synchronized void refresh() {
        try {
            ((HttpURLConnection) URI.create("http://127.0.0.1:8090/").toURL().openConnection()).getResponseCode(); // @refresh
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public synchronized boolean matches(ServerObjs server, MatchValues values) {
        return values.getId().equals(values.getAclExpr());
    }

    @Override
    public KeeperException.Code handleAuthentication(ServerObjs server, byte[] team) {
        tree = server.getZks().getZKDatabase().getDataTree();
        server.getCnxn().addAuthInfo(new Id(getScheme(), new String(team)));
        return KeeperException.Code.OK;
    }

    @Override
    public String getScheme() {
        return "team";
    }

    @Override
    public boolean isAuthenticated() {
        return true;
    }

    @Override
    public boolean isValid(String id) {
        return true;
    }
}
