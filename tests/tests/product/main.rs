//! Tests of the whole product: guest programs, run by the interpreter and by compiled code.

mod backend;
mod benchmarks;
mod containment;
mod counters;
mod deoptimization;
mod evaluation;
mod first_tier;
mod fuzz;
mod height;
mod invalidation;
mod lua_loops;
mod lua_programs;
mod mistakes;
mod osr;
mod outside;
mod pages;
mod regions;
mod support;
mod tiering;
mod twins;
mod walker;
