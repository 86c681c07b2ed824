//! `require` and the `package` library. C modules are looked for, so that finding one can be
//! reported for what it is.

use super::buffer::Buffer;
use super::os::environment_variable;
use super::{pace, table_of};
use crate::runtime::from_builtin::{index, set_index};
use crate::runtime::{Arguments, Native, call, default_environment, error, loaded_modules};
use crate::state::lua;
use crate::table::Table;
use crate::translate::load_file;
use crate::value::{Function, HasResults, Res, Str, Value};
use perigord::Unwind;
use perigord::platform::files::{MODULE_EXTENSION, MODULE_FOLDERS, SOURCE_FOLDERS, os_text};
use std::path::MAIN_SEPARATOR_STR;

const SEPARATOR: &[u8] = MAIN_SEPARATOR_STR.as_bytes();

const NO_C_MODULES: &str = "C modules are not supported";

pub(super) fn open() -> Table {
    let (library, preload) = (
        table_of(&[("loadlib", loadlib), ("searchpath", searchpath)]),
        Table::new(),
    );
    let bound = |run: Native| {
        let function = Function::closure(run, &[library.into()]);
        Value::from(super::names::named(function, "require"))
    };
    let searchers = [search_preload, search_lua, search_c, search_c_root].map(bound);
    library.set_field(
        "config",
        Value::string([SEPARATOR, b"\n;\n?\n!\n-\n"].concat()),
    );
    library.set_field("cpath", initial_path("LUA_CPATH", &default_c_path()));
    library.set_field("loaded", loaded_modules());
    library.set_field("path", initial_path("LUA_PATH", &default_path()));
    library.set_field("preload", preload);
    library.set_field("searchers", Table::from_values(&searchers));
    lua().registry.set_field("_PRELOAD", preload);
    lua().globals.set_field("require", bound(require));
    library
}

fn default_path() -> String {
    let installed =
        (SOURCE_FOLDERS.iter()).flat_map(|it| [it, "/lua/5.4/?.lua;", it, "/lua/5.4/?/init.lua;"]);
    let slash = MAIN_SEPARATOR_STR;
    let here = [".", slash, "?.lua;.", slash, "?", slash, "init.lua"];
    installed.chain(here).collect()
}

fn default_c_path() -> String {
    let installed =
        (MODULE_FOLDERS.iter()).flat_map(|it| [it, "/lua/5.4/?.", MODULE_EXTENSION, ";"]);
    let all_in_one = (MODULE_FOLDERS.first().into_iter())
        .flat_map(|it| [it, "/lua/5.4/loadall.", MODULE_EXTENSION, ";"]);
    let here = [".", MAIN_SEPARATOR_STR, "?.", MODULE_EXTENSION];
    installed.chain(all_in_one).chain(here).collect()
}

/// The path in the environment, where `;;` stands for `default`.
fn initial_path(variable: &str, default: &str) -> Value {
    let chosen = environment_variable(format!("{variable}_5_4").as_bytes())
        .or_else(|| environment_variable(variable.as_bytes()))
        .filter(|_| !lua().registry.field(super::IGNORE_ENVIRONMENT).is_truthy());
    let Some(path) = chosen else {
        return default.into();
    };
    let Some(gap) = memchr::memmem::find(&path, b";;") else {
        return Value::string(path);
    };
    let mut parts = vec![&path[..gap], default.as_bytes(), &path[gap + 2..]];
    parts.retain(|part| !part.is_empty());
    Value::string(parts.join(&b';'))
}

fn joined(parts: &[&[u8]]) -> Res {
    let mut output = Buffer::new();
    parts.iter().try_for_each(|part| output.push(part))?;
    output.finish()
}

/// `text` with each `old` replaced by `new`.
fn replaced(text: &[u8], old: &[u8], new: &[u8]) -> Res<Buffer> {
    let (mut output, mut copied) = (Buffer::new(), 0);
    for found in memchr::memmem::find_iter(text, old).take_while(|_| !old.is_empty()) {
        output.push(&text[copied..found])?;
        output.push(new)?;
        copied = found + old.len();
    }
    output.push(&text[copied..])?;
    Ok(output)
}

/// The first readable file that `path` gives for `name`, or else a message that lists them all.
fn search(name: &[u8], path: &[u8]) -> Res<Result<Str, Value>> {
    let candidates = replaced(path, b"?", name)?;
    for (candidate, step) in candidates.split(|&byte| byte == b';').zip(0..) {
        if std::fs::File::open(os_text(candidate)).is_ok() {
            return Str::try_new(candidate).map(Ok);
        }
        pace(step)?;
    }
    joined(&[
        b"no file '",
        &replaced(&candidates, b";", b"'\n\tno file '")?,
        b"'",
    ])
    .map(Err)
}

fn searchpath(arguments: Arguments) -> Res {
    let (name, path) = (arguments.check_string(1)?, arguments.check_string(2)?);
    let (old, new) = (arguments.optional_string(3)?, arguments.optional_string(4)?);
    let name = replaced(
        &name,
        old.as_deref().unwrap_or(b"."),
        new.as_deref().unwrap_or(SEPARATOR),
    )?;
    Ok(search(&name, &path)?.map_or_else(|message| Value::pair(Value::Nil, message), Value::Str))
}

/// Searches the path in a field of the `package` table, which is the searcher's upvalue.
fn search_field(arguments: Arguments, field: &str, name: &[u8]) -> Res<Result<Str, Value>> {
    let path = index(arguments.upvalue(0).get(), field.into())?.to_str();
    let path = path.ok_or_else(|| error(format!("'package.{field}' must be a string")))?;
    search(&replaced(name, b".", SEPARATOR)?, &path)
}

fn loading_error(name: &[u8], file: &[u8], reason: &[u8]) -> Unwind {
    error(
        [
            b"error loading module '",
            name,
            b"' from file '",
            file,
            b"':\n\t",
            reason,
        ]
        .concat(),
    )
}

fn search_preload(arguments: Arguments) -> Res {
    let name = arguments.check_string(1)?;
    match index(lua().registry.field("_PRELOAD"), name.into())? {
        Value::Nil => joined(&[b"no field package.preload['", &name, b"']"]),
        loader => Ok(Value::pair(loader, ":preload:".into())),
    }
}

fn search_lua(arguments: Arguments) -> Res {
    let name = arguments.check_string(1)?;
    search_field(arguments, "path", &name)?.map_or_else(Ok, |file| {
        let chunk = load_file(Some(&file), b"bt", default_environment())?;
        let chunk = chunk.map_err(|reason| loading_error(&name, &file, &reason))?;
        Ok(Value::pair(chunk.into(), file.into()))
    })
}

/// Looks for the C library `library`, on behalf of the module in argument 1.
fn search_c_library(arguments: Arguments, library: &[u8]) -> Res {
    let name = arguments.check_string(1)?;
    search_field(arguments, "cpath", library)?.map_or_else(Ok, |file| {
        Err(loading_error(&name, &file, NO_C_MODULES.as_bytes()))
    })
}

fn search_c(arguments: Arguments) -> Res {
    search_c_library(arguments, &arguments.check_string(1)?)
}

fn search_c_root(arguments: Arguments) -> Res {
    let name = arguments.check_string(1)?;
    memchr::memchr(b'.', &name).map_or(Ok(Value::Nothing), |dot| {
        search_c_library(arguments, &name[..dot])
    })
}

fn loadlib(arguments: Arguments) -> Res {
    arguments.check_string(1)?;
    arguments.check_string(2)?;
    Ok(Value::many(&[
        Value::Nil,
        NO_C_MODULES.into(),
        "absent".into(),
    ]))
}

/// Asks each searcher in turn, and gives the first loader and its data.
fn find_loader(package: Value, name: Str) -> Res<(Value, Value)> {
    let Value::Table(searchers) = index(package, "searchers".into())? else {
        return Err(error("'package.searchers' must be a table"));
    };
    let mut reasons = Buffer::new();
    for searcher in (1..)
        .map(|index| searchers.get_int(index))
        .take_while(|searcher| !searcher.is_nil())
    {
        let answer = call(searcher, &[name.into()])?;
        if let loader @ Value::Function(_) = answer.first() {
            return Ok((loader, answer.nth(1)));
        }
        if let Some(reason) = answer.first().to_str() {
            reasons.push(b"\n\t")?;
            reasons.push(&reason)?;
        }
    }
    Err(error(
        [b"module '", &name[..], b"' not found:", &reasons].concat(),
    ))
}

fn require(arguments: Arguments) -> Res {
    let name = arguments.check_string(1)?;
    let (loaded, key) = (Value::from(loaded_modules()), Value::from(name));
    let known = index(loaded, key)?;
    if known.is_truthy() {
        return Ok(known);
    }
    let (loader, data) = find_loader(arguments.upvalue(0).get(), name)?;
    let module = call(loader, &[key, data])?.first();
    if !module.is_nil() {
        set_index(loaded, key, module)?;
    } else if index(loaded, key)?.is_nil() {
        set_index(loaded, key, Value::True)?;
    }
    Ok(Value::pair(index(loaded, key)?, data))
}
