"""Recording only reads. Real SQLAlchemy on SQLite does the same with and without it."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from sqlalchemy import ForeignKey, create_engine, event, text
from sqlalchemy.ext.orderinglist import ordering_list
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    MappedAsDataclass,
    Session,
    mapped_column,
    relationship,
)

from helpers import offline_model, playground, roads, scripted_model, trace, watch
from tests.support.agents import ask, both_views, call, watched


class Base(MappedAsDataclass, DeclarativeBase):
    pass


class Album(Base):
    __tablename__ = "albums"
    id: Mapped[int] = mapped_column(primary_key=True)
    songs: Mapped[list["Song"]] = relationship(
        order_by="Song.position",
        collection_class=ordering_list("position"),
        back_populates="album",
        default_factory=list,
    )


class Song(Base):
    __tablename__ = "songs"
    title: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(default=None)
    album_id: Mapped[int] = mapped_column(ForeignKey("albums.id"), init=False)
    album: Mapped[Album] = relationship(back_populates="songs", init=False)


@dataclass
class Listener:
    name: str
    song: Any
    session: Any


@tool
def get_title(runtime: ToolRuntime[Any]) -> str:
    """Get the song's title and position."""
    song = getattr(runtime.context, "song", runtime.context)
    return f"{song.title} is at position {song.position} of the album"


def build(model):
    return create_agent(model, [get_title])


def script():
    return scripted_model(call("get_title"), "Done.")


def what_the_database_saw(use, expired=False):
    engine = create_engine("sqlite://", connect_args={"check_same_thread": False})
    Base.metadata.create_all(engine)
    with engine.connect() as connection, Session(connection) as session:
        session.add(Album(1, [Song("overture"), Song("nocturne"), Song("finale")]))
        session.commit()
        song, statements = session.get(Song, "overture"), []
        if expired:
            session.expire_all()
        event.listen(engine, "before_cursor_execute", lambda *what: statements.append(what[2:4]))
        use(song, session)
        session.commit()
        return statements, session.execute(text("SELECT * FROM songs ORDER BY title")).all()


@pytest.mark.parametrize("expired", [False, True])
@pytest.mark.parametrize("wrap", [Listener, lambda name, song, session: song], ids=["field", "row"])
def test_the_statements_and_the_rows_are_the_same_with_and_without_watch(wrap, expired):
    def use(block):
        def call_the_agent(song, session):
            with block() as run:
                build(script()).invoke(ask("Go."), context=wrap("ann", song, session))
            if run:
                assert run.notes == [] and all("[secret]" not in view for view in both_views(run))
                assert "title = 'overture'  ->  SEEN" in repr(run)

        return what_the_database_saw(call_the_agent, expired)

    statements, rows = use(watch)
    assert (statements, rows) == use(nullcontext)
    assert sorted(row.position for row in rows) == [0, 1, 2]


@pytest.mark.parametrize(
    "use",
    [
        lambda context: trace(build, script(), ask("Go."), context=context, may_run=True),
        lambda context: roads(build, context=context, may_run=True),
        lambda context: playground(build(script()), context, "Go.").close(),
    ],
    ids=["trace", "roads", "playground"],
)
def test_an_experiment_or_a_form_passes_a_row_on_as_it_is(use):
    def bare(*row):  # LangChain itself loads the row's album, as it validates the tool's input.
        build(script()).invoke(ask("Go."), context=Listener("ann", *row))

    found = what_the_database_saw(lambda *row: repr(use(Listener("ann", *row))))
    assert found == what_the_database_saw(bare)


def test_trace_refuses_to_build_a_row():
    with pytest.raises(TypeError, match="cannot build another Song"):
        trace(build, script(), ask("Go."), context=Song("overture"))


def test_no_code_of_an_object_in_the_context_is_run():
    ran = []

    def noting(name):
        return lambda *arguments: ran.append(name)

    class Proxy:
        __class__ = property(noting("__class__"))
        __dict__ = property(noting("__dict__"))
        __getattr__ = noting("__getattr__")

    @dataclass
    class Row:
        name: str = property(noting("get"), lambda self, value: None)
        __copy__ = __deepcopy__ = __del__ = noting("copy")

    class Rows(list):
        __iter__ = __len__ = noting("list")

    context = {"proxy": Proxy(), "row": Row("ann"), "rows": Rows(["one"])}
    run = watched(create_agent(offline_model()), context=context)
    assert "rows = ['one']" in repr(run) and run.notes == [] and ran == []


def test_a_context_past_the_limit_is_read_in_part_and_says_so():
    run = watched(create_agent(offline_model()), context={"rows": [[0] * 200_001], "city": "Oslo"})
    assert "city = 'Oslo'" in repr(run) and "more than 200,000 values" in run.notes[0]


@pytest.mark.parametrize("context", [None, {}, {"nam": "ann"}])
def test_a_typed_dict_with_dataclass_on_it_is_drawn(context):
    @dataclass
    class Both(TypedDict):
        name: str

    with suppress(AttributeError), watch() as run:
        create_agent(script(), [get_title], context_schema=Both).invoke(ask("Go."), context=context)
    assert all(both_views(run)) and not any("notes may be missing" in note for note in run.notes)


def test_a_fault_in_a_note_does_not_stop_the_run_from_being_drawn(monkeypatch):
    monkeypatch.setattr("modelsaw.run.notes", lambda *arguments: 1 / 0)
    run = watched(create_agent(offline_model()))
    assert "Answer:" in repr(run) and "ZeroDivisionError" in run.notes[0]
